//! Data types, from debug information.

use anymetal_reflect::{DataType, Field, Scalar, Shape};
use rustc_hash::FxHashMap;

use super::handles;
use crate::llvm::text::Node;
use crate::messages::in_metal_terms;
use crate::rewrite::{ID_PREFIX, PREFIX};

/// Deeper types are refused rather than left to exhaust the stack.
const MAX_DEPTH: usize = 64;

/// A type without its aliases and qualifiers. `node` is `None` for `void`.
pub(crate) struct Unqualified<'i, 't> {
    pub node: Option<Node<'i, 't>>,
    is_const: bool,
    /// The last alias passed, which names a struct that has no name of its own.
    alias: Option<Node<'i, 't>>,
}

pub(crate) fn unqualified<'i, 't>(node: Option<Node<'i, 't>>) -> Unqualified<'i, 't> {
    let mut unqualified = Unqualified {
        node,
        is_const: false,
        alias: None,
    };
    while let Some(node) = unqualified.node {
        match node.tag() {
            "const_type" => unqualified.is_const = true,
            "typedef" | "template_alias" => unqualified.alias = Some(node),
            "volatile_type" | "restrict_type" => {}
            _ => break,
        }
        unqualified.node = node.child("baseType");
    }
    unqualified
}

/// Whether a type, or the element of an array type, is `const`.
pub(crate) fn is_const(node: Option<Node>) -> bool {
    let mut target = unqualified(node);
    while let Some(array) = target
        .node
        .filter(|node| node.tag() == "array_type" && !target.is_const)
    {
        target = unqualified(array.child("baseType"));
    }
    target.is_const
}

/// Describes types, each once. An error is a sentence that names what is not supported.
#[derive(Default)]
pub(crate) struct Types<'t> {
    known: FxHashMap<&'t str, DataType>,
    depth: usize,
    /// Set while describing what a pointer leads to, which may hold that pointer again.
    is_behind_pointer: bool,
}

impl<'t> Types<'t> {
    pub fn describe(&mut self, node: Option<Node<'_, 't>>) -> Result<DataType, String> {
        let Unqualified {
            node: Some(node),
            alias,
            ..
        } = unqualified(node)
        else {
            return Ok(DataType::void());
        };
        if let Some(known) = self.known.get(node.id) {
            return Ok(known.clone());
        }
        if self.depth == MAX_DEPTH {
            return Err(format!(
                "types nested more than {MAX_DEPTH} deep are not supported"
            ));
        }
        self.depth += 1;
        let described = self.describe_unqualified(node, alias);
        self.depth -= 1;
        self.known.insert(node.id, described.clone()?);
        described
    }

    fn describe_unqualified(
        &mut self,
        node: Node<'_, 't>,
        alias: Option<Node>,
    ) -> Result<DataType, String> {
        let named = alias
            .filter(|_| node.field("name").is_none_or(|name| name.contains(PREFIX)))
            .unwrap_or(node);
        let name = in_metal_terms(&named.qualified_name());
        match node.tag() {
            "" => scalar(node)
                .map(DataType::scalar)
                .ok_or_else(|| format!("'{name}' is not supported in Metal")),
            "pointer_type" | "reference_type" => Ok(DataType::pointer(self.target_of(node))),
            "enumeration_type" => Ok(DataType {
                name,
                ..self.describe(node.child("baseType"))?
            }),
            "array_type" => {
                let lengths: Vec<_> = node
                    .children("elements")
                    .map(|range| range.number("count"))
                    .collect();
                Ok(lengths
                    .into_iter()
                    .rfold(self.describe(node.child("baseType"))?, DataType::array))
            }
            _ => match self.library_type(node)? {
                Some(known) => Ok(known),
                None => self.structure(node, name),
            },
        }
    }

    fn target_of(&self, pointer: Node<'_, 't>) -> Option<DataType> {
        if self.is_behind_pointer {
            return None;
        }
        let mut inner = Self {
            is_behind_pointer: true,
            ..Self::default()
        };
        let target = inner.describe(pointer.child("baseType")).ok();
        target.filter(|target| target.shape != Shape::Opaque)
    }

    fn library_type(&mut self, node: Node<'_, 't>) -> Result<Option<DataType>, String> {
        let name = node.qualified_name();
        let template = name.split('<').next().unwrap_or_default();
        if let Some(handle) = handles::describe(node, self)? {
            return Ok(Some(handle));
        }
        if handles::left_out(node).is_some() {
            return Ok(Some(DataType {
                name: in_metal_terms(template),
                shape: Shape::Opaque,
                ..DataType::sampler()
            }));
        }
        let arguments: Vec<_> = node.children("templateParams").collect();
        if ![
            "__am_types::vec",
            "__am_types::packed_vec",
            "metal::matrix",
            "metal::atomic",
            "metal::array",
        ]
        .contains(&template)
        {
            return Ok(None);
        }
        let element = self.describe(
            arguments
                .first()
                .and_then(|argument| argument.child("type")),
        )?;
        let count = |position: usize| {
            arguments
                .get(position)
                .map_or(0, |argument| argument.number("value"))
        };
        Ok(match (template, element.component()) {
            ("metal::array", _) => Some(DataType {
                name: format!("array<{}, {}>", element.name, count(1)),
                ..DataType::array(element, count(1))
            }),
            ("__am_types::vec", Some(scalar)) => Some(DataType::vector(scalar, count(1) as u32)),
            ("__am_types::packed_vec", Some(scalar)) => {
                Some(DataType::packed_vector(scalar, count(1) as u32))
            }
            ("metal::matrix", Some(scalar)) => {
                Some(DataType::matrix(scalar, count(1) as u32, count(2) as u32))
            }
            ("metal::atomic", Some(scalar)) => Some(DataType::atomic(scalar)),
            _ => None,
        })
    }

    fn structure(&mut self, node: Node<'_, 't>, name: String) -> Result<DataType, String> {
        let size = (node.number("size") / 8).max(1);
        let mut alignment = (node.number("align") / 8).max(1);
        let mut fields = Vec::new();
        let mut is_opaque = node.has_flag("FwdDecl");
        for member in node.children("elements") {
            if !matches!(member.tag(), "member" | "inheritance") || member.has_flag("StaticMember")
            {
                continue;
            }
            let data_type = self.describe(member.child("baseType"))?;
            let (name, offset) = (
                in_metal_terms(&member.text("name")),
                member.number("offset") / 8,
            );
            // A misaligned member shows that the struct is packed.
            if offset.is_multiple_of(data_type.alignment)
                && size.is_multiple_of(data_type.alignment)
            {
                alignment = alignment
                    .max(data_type.alignment)
                    .max(member.number("align") / 8);
            }
            is_opaque |= member.has_flag("BitField");
            match data_type.shape {
                Shape::Struct(inner) if name.is_empty() => {
                    fields.extend(inner.into_iter().map(|field| {
                        Field::new(field.name, offset + field.offset, field.data_type)
                    }));
                }
                _ if name.is_empty() => is_opaque = true,
                _ => fields.push(Field::new(name, offset, data_type)),
            }
        }
        for member in node.children("elements") {
            let method = member.text("name");
            if let Some(name) = method.strip_prefix(ID_PREFIX).map(in_metal_terms)
                && let Some(field) = fields.iter_mut().find(|field| field.name == name)
            {
                let parameter = member
                    .child("type")
                    .and_then(|it| it.children("types").last());
                let array = parameter.and_then(|pointer| pointer.child("baseType"));
                field.id = array.and_then(|array| u32::try_from(array.number("size") / 8 - 1).ok());
            }
        }
        Ok(DataType {
            name,
            size,
            alignment,
            shape: if is_opaque {
                Shape::Opaque
            } else {
                Shape::Struct(fields)
            },
        })
    }
}

pub(crate) fn scalar(node: Node) -> Option<Scalar> {
    Some(
        match (
            node.field("encoding")?.trim_start_matches("DW_ATE_"),
            node.number("size"),
        ) {
            ("boolean", _) => Scalar::Bool,
            ("signed_char", _) => Scalar::Char,
            ("unsigned_char", _) => Scalar::UChar,
            ("signed", 16) => Scalar::Short,
            ("unsigned", 16) => Scalar::UShort,
            ("signed", 32) => Scalar::Int,
            ("unsigned", 32) => Scalar::UInt,
            ("signed", 64) => Scalar::Long,
            ("unsigned", 64) => Scalar::ULong,
            ("float", 16) if node.text("name") == "__bf16" => Scalar::BFloat,
            ("float", 16) => Scalar::Half,
            ("float", 32) => Scalar::Float,
            _ => return None,
        },
    )
}
