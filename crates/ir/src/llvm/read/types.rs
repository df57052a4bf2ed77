//! LLVM's types, laid out as on the 64-bit targets that we read.

use std::rc::Rc;

use super::cursor::Cursor;
use super::{Reader, Result};
use crate::{Access, Field, Type, Unsupported};

/// No type may be larger, which keeps layout arithmetic far from overflow.
const MAX_TYPE_BYTES: u64 = 1 << 40;
/// The most scalars that one value may be split into.
const MAX_SCALARS: u64 = 1 << 22;

#[derive(Debug)]
pub enum Parts {
    Scalar(Type),
    Array(u64, Rc<Layout>),
    Struct(Vec<(u64, Rc<Layout>)>),
}

/// A type and where its parts lie.
#[derive(Debug)]
pub struct Layout {
    pub parts: Parts,
    pub size: u64,
    pub align: u64,
    /// How many scalars it holds.
    pub count: u64,
}

impl Layout {
    pub fn scalar(ty: Type) -> Rc<Self> {
        let size = ty.bytes().next_power_of_two();
        Rc::new(Self {
            parts: Parts::Scalar(ty),
            size,
            align: size,
            count: u64::from(ty != Type::Void),
        })
    }

    pub fn array(length: u64, element: Rc<Self>) -> Result<Rc<Self>> {
        let size = length.saturating_mul(element.size);
        if size > MAX_TYPE_BYTES {
            return Err(Unsupported::new(format!("an array of {size} bytes")));
        }
        Ok(Rc::new(Self {
            size,
            align: element.align,
            count: length.saturating_mul(element.count),
            parts: Parts::Array(length, element),
        }))
    }

    fn structure(members: Vec<Rc<Self>>, packed: bool) -> Rc<Self> {
        let (mut size, mut align, mut count) = (0u64, 1, 0u64);
        let place = |member: Rc<Self>| {
            let member_align = if packed { 1 } else { member.align };
            let offset = size.next_multiple_of(member_align);
            size = offset + member.size;
            align = align.max(member_align);
            count = count.saturating_add(member.count);
            (offset, member)
        };
        let parts = Parts::Struct(members.into_iter().map(place).collect());
        Rc::new(Self {
            parts,
            size: size.next_multiple_of(align),
            align,
            count,
        })
    }

    pub fn natural_access(&self) -> Access {
        Access::plain(self.align as u32)
    }

    pub fn as_scalar(&self) -> Result<Type> {
        match self.parts {
            Parts::Scalar(ty) => Ok(ty),
            _ => Err(Unsupported::new("arithmetic on an aggregate")),
        }
    }

    /// The scalars that it holds, in order.
    pub fn fields(&self) -> Result<Vec<Field>> {
        if self.count > MAX_SCALARS {
            return Err(Unsupported::new(format!("a value of {} bytes", self.size)));
        }
        let mut fields = Vec::new();
        self.collect_fields(0, &mut fields);
        Ok(fields)
    }

    fn collect_fields(&self, offset: u64, fields: &mut Vec<Field>) {
        match &self.parts {
            _ if self.count == 0 => {}
            Parts::Scalar(ty) => fields.push(Field { offset, ty: *ty }),
            Parts::Array(length, element) => {
                for position in 0..*length {
                    element.collect_fields(offset + position * element.size, fields);
                }
            }
            Parts::Struct(members) => {
                for (start, member) in members {
                    member.collect_fields(offset + start, fields);
                }
            }
        }
    }

    /// The size of the elements of each array that it is, outermost first. A struct with one
    /// member, such as `metal::array`, counts as that member.
    pub fn strides(&self) -> Vec<u64> {
        match &self.parts {
            Parts::Array(_, element) => [vec![element.size], element.strides()].concat(),
            Parts::Struct(members) if members.len() == 1 => members[0].1.strides(),
            _ => Vec::new(),
        }
    }

    /// A member's type, and how many scalars come before it.
    pub fn member(&self, position: u64) -> Option<(Rc<Self>, u64)> {
        match &self.parts {
            Parts::Array(length, element) if position < *length => {
                Some((element.clone(), position * element.count))
            }
            Parts::Struct(members) => {
                let member = members.get(position as usize)?.1.clone();
                let earlier = members[..position as usize].iter();
                Some((member, earlier.map(|member| member.1.count).sum()))
            }
            _ => None,
        }
    }
}

fn scalar_type(token: &str) -> Option<Type> {
    Some(match token {
        "void" => Type::Void,
        "half" => Type::Half,
        "bfloat" => Type::BFloat,
        "float" => Type::Float,
        "ptr" => Type::Ptr,
        _ => Type::Int(token.strip_prefix('i')?.parse().ok()?),
    })
    .filter(|ty| !matches!(ty, Type::Int(0 | 129..)))
}

/// Whether a type starts with this token, as opposed to a flag or an attribute.
pub fn starts_type(token: &str) -> bool {
    let is_wide_int = token.starts_with('i') && token[1..].parse::<u32>().is_ok();
    scalar_type(token).is_some()
        || is_wide_int
        || token.starts_with('%')
        || matches!(
            token,
            "[" | "{" | "<" | "double" | "fp128" | "metadata" | ""
        )
}

impl<'t> Reader<'_, 't> {
    pub(super) fn layout(&mut self, cursor: &mut Cursor<'t>) -> Result<Rc<Layout>> {
        self.nested(|reader| reader.layout_here(cursor))
    }

    fn layout_here(&mut self, cursor: &mut Cursor<'t>) -> Result<Rc<Layout>> {
        let start = cursor.clone();
        let token = cursor.next();
        if let Some(ty) = scalar_type(token) {
            if cursor.eat("addrspace") {
                cursor.skip_group();
            }
            return Ok(Layout::scalar(ty));
        }
        match token {
            "[" => {
                let length = cursor.number()?;
                cursor.expect("x")?;
                let element = self.layout(cursor)?;
                cursor.expect("]")?;
                Layout::array(length, element)
            }
            "{" => Ok(Layout::structure(self.members(cursor)?, false)),
            "<" if cursor.eat("{") => {
                let members = self.members(cursor)?;
                cursor.expect(">")?;
                Ok(Layout::structure(members, true))
            }
            "<" if self.index.is_air() => {
                let length = cursor.number()?;
                cursor.expect("x")?;
                let element = self.layout(cursor)?.as_scalar()?;
                cursor.expect(">")?;
                Layout::vector(length, element)
            }
            "<" => Err(Unsupported::new("clang's own vector type")),
            "double" | "fp128" => Err(Unsupported::new("the type `double`")),
            name => {
                if let Some(layout) = self.layouts.get(name) {
                    return Ok(layout.clone());
                }
                let text = self
                    .index
                    .types
                    .get(name)
                    .ok_or_else(|| start.unexpected())?;
                let layout = self.layout(&mut Cursor::new(text))?;
                self.layouts.insert(name, layout.clone());
                Ok(layout)
            }
        }
    }

    fn members(&mut self, cursor: &mut Cursor<'t>) -> Result<Vec<Rc<Layout>>> {
        let mut members = Vec::new();
        while !cursor.eat("}") {
            members.push(self.layout(cursor)?);
            cursor.eat(",");
        }
        Ok(members)
    }
}
