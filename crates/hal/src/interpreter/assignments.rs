//! Names what a line wrote to a variable, by the largest parts that it wrote whole.

use anymetal_interpreter::Write;
use anymetal_ir::Type;
use anymetal_reflect::{DataType, Scalar, Shape};

use crate::Assigned;

/// The assignments in a write to a variable of this type or, if `is_pointer`, to an array of it.
pub(super) fn assignments(
    write: &Write,
    data_type: &DataType,
    is_pointer: bool,
) -> Vec<(String, Assigned)> {
    let (name, mut parts) = (
        &write.name,
        Parts {
            write,
            found: Vec::new(),
        },
    );
    match data_type.size {
        // A kernel's own parameters would only say that `x` leads to `x`.
        _ if (write.pointers.get(&0))
            .is_some_and(|it| it.replace("[0]", "") == format!("&{name}")) => {}
        _ if !is_pointer => parts.add(name.clone(), data_type, 0),
        // Bytes are nearly always cast to something else.
        0 | 1 if write.scalars.values().any(|ty| ty.bytes() > 1) => {
            for (&offset, &ty) in &write.scalars {
                let scalar = DataType::scalar(scalar_of(ty));
                parts.add(
                    format!("*({}*)&{name}[{offset}]", scalar.name),
                    &scalar,
                    offset,
                );
            }
        }
        0 => parts.add_elements(name, &byte(), 0, u64::MAX),
        _ => parts.add_elements(name, data_type, 0, u64::MAX),
    }
    parts.found
}

fn byte() -> DataType {
    DataType::scalar(Scalar::UChar)
}

/// The IR does not say whether an integer is signed.
fn scalar_of(ty: Type) -> Scalar {
    match (ty, ty.bytes()) {
        (Type::Float, _) => Scalar::Float,
        (Type::Half, _) => Scalar::Half,
        (Type::BFloat, _) => Scalar::BFloat,
        (_, 1) => Scalar::UChar,
        (_, 2) => Scalar::Short,
        (_, 4) => Scalar::Int,
        _ => Scalar::Long,
    }
}

/// The direct parts of a type that is no array, each with its suffix and its offset.
fn members(data_type: &DataType) -> Vec<(String, DataType, u64)> {
    match data_type.shape {
        Shape::Vector { scalar, length, .. } => (0..length as usize)
            .map(|at| {
                let suffix = match length {
                    ..=4 => format!(".{}", &"xyzw"[at..=at]),
                    _ => format!("[{at}]"),
                };
                (suffix, DataType::scalar(scalar), at as u64 * scalar.size())
            })
            .collect(),
        Shape::Matrix {
            scalar,
            columns,
            rows,
        } => {
            let column = DataType::vector(scalar, rows);
            let member = |at: u64| (format!("[{at}]"), column.clone(), at * column.size);
            (0..columns.into()).map(member).collect()
        }
        Shape::Struct(ref fields) => (fields.iter())
            .map(|it| (format!(".{}", it.name), it.data_type.clone(), it.offset))
            .collect(),
        _ => Vec::new(),
    }
}

struct Parts<'a> {
    write: &'a Write,
    found: Vec<(String, Assigned)>,
}

impl Parts<'_> {
    /// Whether all of a value at this offset was written, but for its padding.
    fn is_whole(&self, data_type: &DataType, start: u64) -> bool {
        match (&data_type.shape, members(data_type)) {
            (Shape::Array { element, length }, _) => {
                (0..*length).all(|at| self.is_whole(element, start + at * element.size))
            }
            (_, members) if members.is_empty() => {
                (start..start + data_type.size).all(|at| self.write.bytes.contains_key(&at))
            }
            (_, members) => {
                (members.iter()).all(|(_, it, offset)| self.is_whole(it, start + offset))
            }
        }
    }

    fn add(&mut self, name: String, data_type: &DataType, start: u64) {
        let (bytes, range) = (&self.write.bytes, start..start + data_type.size);
        if bytes.range(range.clone()).next().is_none() {
            return;
        }
        if self.is_whole(data_type, start) {
            let pointers = self.write.pointers.range(range.clone());
            let assigned = Assigned {
                data_type: data_type.clone(),
                pointers: pointers
                    .map(|(at, place)| (at - start, place.clone()))
                    .collect(),
                bytes: range
                    .map(|at| bytes.get(&at).copied().unwrap_or(0))
                    .collect(),
            };
            self.found.push((name, assigned));
            return;
        }
        match (&data_type.shape, members(data_type)) {
            (Shape::Array { element, .. }, _) => {
                self.add_elements(&name, element, start, range.end)
            }
            (_, members) if members.is_empty() => {
                self.add_elements(&format!("((uchar*)&{name})"), &byte(), start, range.end)
            }
            (_, members) => {
                for (suffix, member, offset) in members {
                    self.add(format!("{name}{suffix}"), &member, start + offset);
                }
            }
        }
    }

    /// Neighbouring elements that are whole are named together, as in `x[4:8]`.
    fn add_elements(&mut self, name: &str, element: &DataType, start: u64, end: u64) {
        let (size, mut next) = (element.size.max(1), start);
        while let Some((&offset, _)) = self.write.bytes.range(next.min(end)..end).next() {
            let first = (offset - start) / size;
            let place = |index: u64| start + index * size;
            let is_whole =
                |&index: &u64| place(index) < end && self.is_whole(element, place(index));
            let count = (first..).take_while(is_whole).count().max(1) as u64;
            match count {
                1 => self.add(format!("{name}[{first}]"), element, place(first)),
                _ => {
                    let run = DataType::array(element.clone(), count);
                    self.add(
                        format!("{name}[{first}:{}]", first + count),
                        &run,
                        place(first),
                    );
                }
            }
            next = place(first + count);
        }
    }
}
