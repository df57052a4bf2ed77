//! Checks a Rust struct against the Metal type that it mirrors, field by field.
//!
//! This is stricter than the check of a [`Record`](super::Record): every field on either side needs
//! its counterpart, unless its name says that it is padding.

use std::ops::Range;
use std::sync::Arc;

use anymetal_reflect::{DataType, Field, Scalar, Shape};

use super::element::{innermost, is_padded};
use super::{Element, ElementType};

/// The layout of a struct that derives [`Element`](derive@crate::Element).
#[derive(Debug, PartialEq, Eq)]
pub struct Mirror {
    pub(super) name: &'static str,
    pub(super) size: usize,
    fields: Vec<MirrorField>,
}

/// A field of a [`Mirror`].
#[derive(Debug, PartialEq, Eq)]
pub struct MirrorField {
    name: &'static str,
    /// Its type as the source spells it.
    spelling: &'static str,
    offset: u64,
    size: u64,
    /// Its type, or that of its elements if it is an array.
    element: ElementType,
    last_axis: Option<usize>,
}

/// What is wrong, and the names of the fields that lead there, innermost first.
struct Mismatch<'a>(String, Vec<&'a str>);

type Checked<'a> = Result<(), Mismatch<'a>>;

impl MirrorField {
    /// A field with the layout of `T`.
    pub fn of<T: Element>(name: &'static str, spelling: &'static str, offset: usize) -> Self {
        Self {
            name,
            spelling,
            offset: offset as u64,
            size: size_of::<T>() as u64,
            element: T::element_type(),
            last_axis: T::LAST_AXIS,
        }
    }

    fn check<'a>(&self, declared: &'a Field) -> Checked<'a> {
        let (wanted, size, spelling) = (&declared.data_type, self.size, self.spelling);
        let refuse = |problem| Err(Mismatch(problem, Vec::new()));
        let differs = |detail: &str| {
            let name = &wanted.name;
            refuse(format!(
                "is {name} in the kernel, but {spelling} in Rust{detail}"
            ))
        };
        if self.offset != declared.offset {
            let (name, offset) = (&wanted.name, declared.offset);
            return refuse(format!(
                "({name}) is at byte {offset} of its struct in the kernel, but at byte {} in Rust",
                self.offset
            ));
        }
        let inner = innermost(wanted);
        let mut last_axis = self.last_axis;
        match (&self.element, wanted.component()) {
            (ElementType::Unchecked { .. }, _) => {}
            (element, Some(scalar)) => {
                if !holds_only(element, scalar, is_padded(wanted)) {
                    return differs("");
                }
                if let ElementType::Mirror(mirror) = element {
                    last_axis = Some(mirror.size / scalar.size() as usize);
                }
            }
            (ElementType::Mirror(mirror), None) if matches!(inner.shape, Shape::Struct(_)) => {
                mirror.check_fields(inner)?;
                if mirror.size as u64 != inner.size {
                    return differs(&format!(": {}", mirror.size_problem(inner)));
                }
            }
            (element, None) => {
                let suits = match inner.shape {
                    Shape::Opaque => true,
                    Shape::Struct(_) => holds_only(element, Scalar::UChar, false),
                    _ => holds_only(element, Scalar::ULong, false),
                };
                if !suits {
                    return differs("");
                }
            }
        }
        // A lone vector of three may leave its padding to the next field.
        let is_lone = is_padded(wanted) && matches!(wanted.shape, Shape::Vector { .. });
        if is_lone && size == wanted.size / 4 * 3 {
            Ok(())
        } else if is_padded(wanted) && last_axis == Some(3) && !is_lone {
            differs("; each vector of three is padded to four components")
        } else if size != wanted.size {
            differs(&format!(": {} bytes against {size}", wanted.size))
        } else {
            Ok(())
        }
    }
}

impl Mirror {
    /// The type of elements that are `T`, with these fields.
    pub fn of<T>(name: &'static str, fields: Vec<MirrorField>) -> ElementType {
        let size = size_of::<T>();
        ElementType::Mirror(Arc::new(Self { name, size, fields }))
    }

    /// Checks that an array of these suits a pointer to `declared`.
    pub(super) fn check(&self, declared: &DataType) -> Result<(), String> {
        let (name, inner) = (self.name, innermost(declared));
        let suits = match (&inner.shape, declared.component()) {
            (Shape::Struct(_), _) => {
                (self.check_fields(inner)).map_err(|Mismatch(problem, mut path)| {
                    path.reverse();
                    format!("field `{}` {problem}", path.join("."))
                })?;
                true
            }
            (Shape::Opaque, _) => true,
            (_, scalar) => self.holds_only(scalar.unwrap_or(Scalar::ULong), is_padded(declared)),
        };
        if !suits {
            return Err(format!(
                "the fields of {name} are not those of {}",
                inner.name
            ));
        }
        if ![inner.size, declared.size].contains(&(self.size as u64)) {
            return Err(self.size_problem(inner));
        }
        Ok(())
    }

    fn size_problem(&self, declared: &DataType) -> String {
        let hint = match (self.size as u64) < declared.size {
            true => "; add a field of padding at its end",
            false => "",
        };
        format!(
            "the kernel's {} takes {} bytes, but Rust's {} takes {}{hint}",
            declared.name, declared.size, self.name, self.size
        )
    }

    /// Fields pair up by name where they can, which catches two that are swapped, and else by
    /// offset.
    fn check_fields<'a>(&self, declared: &'a DataType) -> Checked<'a> {
        let Shape::Struct(fields) = &declared.shape else {
            return Ok(());
        };
        // A tuple struct of one struct only wraps it, unless the kernel's does too.
        if let [only] = &self.fields[..]
            && let ("0", ElementType::Mirror(wrapped)) = (only.name, &only.element)
            && wrapped.size == self.size
            && fields.len() != 1
        {
            return wrapped.check_fields(declared);
        }
        let held = || self.fields.iter().filter(|held| held.size > 0);
        let wanted = || fields.iter().filter(|field| field.data_type.size > 0);
        let has_namesake = |held: &MirrorField| wanted().any(|it| is_alike(&it.name, held.name));
        for field in wanted() {
            // Any one member of a union will do, so those are not compared.
            if wanted()
                .filter(|it| bytes_of(it).contains(&field.offset))
                .count()
                > 1
            {
                continue;
            }
            let here = || held().filter(|it| it.offset == field.offset);
            let counterpart = (here().find(|it| it.name == field.name))
                .or_else(|| held().find(|it| it.name == field.name))
                .or_else(|| here().find(|it| is_alike(it.name, &field.name)))
                .or_else(|| held().find(|it| is_alike(it.name, &field.name)))
                .or_else(|| here().find(|it| !is_padding(it.name) && !has_namesake(it)));
            let checked = match counterpart {
                _ if is_padding(&field.name)
                    && counterpart.is_none_or(|it| is_padding(it.name)) =>
                {
                    Ok(())
                }
                Some(held) => held.check(field),
                None => {
                    let (wanted, offset, name) = (&field.data_type.name, field.offset, self.name);
                    let problem = format!("({wanted}, at byte {offset}) is missing from {name}");
                    Err(Mismatch(problem, Vec::new()))
                }
            };
            checked.map_err(|Mismatch(problem, mut path)| {
                path.push(&field.name);
                Mismatch(problem, path)
            })?;
        }
        let is_placed = |held: &MirrorField| {
            let around = || wanted().filter(|it| bytes_of(it).contains(&held.offset));
            let is_in_union =
                |field: &Field| wanted().filter(|it| it.offset == field.offset).count() > 1;
            around().any(|it| it.offset == held.offset || is_in_union(it))
        };
        match held().find(|held| !is_padding(held.name) && !is_placed(held)) {
            None => Ok(()),
            Some(MirrorField { name, offset, .. }) => {
                let problem = format!(
                    "(at byte {offset}) is not in the kernel's {}; if it is padding, start its name \
                     with `_`",
                    declared.name
                );
                Err(Mismatch(problem, vec![name]))
            }
        }
    }

    fn holds_only(&self, scalar: Scalar, may_be_padded: bool) -> bool {
        self.fields.iter().all(|field| {
            let is_fourth = field.offset % (4 * scalar.size()) == 3 * scalar.size();
            may_be_padded && is_fourth && is_padding(field.name)
                || holds_only(&field.element, scalar, may_be_padded)
        })
    }
}

/// Whether it is made of `scalar` alone, as a struct that stands for a vector or a matrix is.
fn holds_only(element: &ElementType, scalar: Scalar, may_be_padded: bool) -> bool {
    match element {
        ElementType::Scalar(held) => {
            *held == scalar || (*held, scalar) == (Scalar::UChar, Scalar::Bool)
        }
        ElementType::Mirror(mirror) => mirror.holds_only(scalar, may_be_padded),
        _ => true,
    }
}

fn bytes_of(field: &Field) -> Range<u64> {
    field.offset..field.offset + field.data_type.size
}

fn is_padding(name: &str) -> bool {
    let word = name.trim_end_matches(|it: char| it.is_ascii_digit() || it == '_');
    name.starts_with('_') || ["pad", "padding"].contains(&word)
}

/// Whether two names differ only in style, as `max_speed` and `maxSpeed` do.
fn is_alike(first: &str, second: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = u8> {
        let letters = name.bytes().filter(|&it| it != b'_');
        letters.map(|it| it.to_ascii_lowercase())
    }
    letters(first).eq(letters(second))
}
