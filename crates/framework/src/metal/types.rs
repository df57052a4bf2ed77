//! The types in a pipeline's reflection. What is inside one is described only when it is asked for.

use std::sync::OnceLock;

use anymetal::mtl;
use anymetal::reflect::{DataType, Field, Shape};

use crate::bridge::{Builder, Held, Id, class, subclass};
use crate::foundation::{Array, Text};
use crate::runtime::Class;

const READ_WRITE: u64 = 1;
const STRUCT: u64 = 1;

pub struct Type {
    native: DataType,
    /// For a pointer, its `MTLBindingAccess`.
    access: u64,
    /// For a pointer or an array, the type of its elements.
    element: OnceLock<Id<Type>>,
    members: OnceLock<Id<Array>>,
}

impl Type {
    pub fn pointer_to(target: &DataType, access: u64) -> Id<Self> {
        Self::with_access(DataType::pointer(Some(target.clone())), access)
    }

    fn new(native: &DataType) -> Id<Self> {
        Self::with_access(native.clone(), READ_WRITE)
    }

    fn with_access(native: DataType, access: u64) -> Id<Self> {
        let class = match native.shape {
            _ if mtl::data_type(&native) == STRUCT => &MTLStructType,
            Shape::Array { .. } => &MTLArrayType,
            Shape::Pointer { .. } => &MTLPointerType,
            _ => &MTLType,
        };
        Id::new_of(
            class,
            Self {
                native,
                access,
                element: OnceLock::new(),
                members: OnceLock::new(),
            },
        )
    }

    fn data_type(&self) -> u64 {
        mtl::data_type(&self.native)
    }

    fn element(&self) -> &Id<Self> {
        self.element.get_or_init(|| match &self.native.shape {
            Shape::Array { element, .. }
            | Shape::Pointer {
                target: Some(element),
            } => Self::new(element),
            _ => Self::new(&DataType::void()),
        })
    }

    pub fn inner_struct(&self) -> Held<Option<Id<Self>>> {
        only(self.element(), &MTLStructType)
    }

    fn members(&self) -> &Id<Array> {
        self.members.get_or_init(|| {
            let fields = match &self.native.shape {
                Shape::Struct(fields) => fields.clone(),
                // This is how Apple's library defines an atomic.
                Shape::Atomic(scalar) => {
                    vec![Field::new("__s".to_owned(), 0, DataType::scalar(*scalar))]
                }
                _ => Vec::new(),
            };
            Array::of(mtl::argument_ids(&fields).zip(&fields).map(|(id, field)| {
                Id::new(Member {
                    name: Text::new(&field.name),
                    offset: field.offset,
                    id,
                    of_type: Self::new(&field.data_type),
                })
            }))
        })
    }
}

/// The type if it is of that class, and else nil.
fn only(candidate: &Id<Type>, class: &Class) -> Held<Option<Id<Type>>> {
    Held(
        candidate
            .class()
            .is_subclass_of(class)
            .then(|| candidate.clone()),
    )
}

class!(MTLType holds Type, |class: &mut Builder<Type>| class.method("dataType", Type::data_type));

subclass!(MTLStructType: MTLType, define_struct_type);

fn define_struct_type(class: &mut Builder<Type>) {
    class.method("members", |this: &Type| Held(this.members().clone()));
    class.method("memberByName:", |this: &Type, name: Text| {
        let is_named = |member: &Id| {
            member
                .payload::<Member>()
                .is_some_and(|member| *member.name == *name)
        };
        Held(this.members().items().into_iter().find(is_named))
    });
}

fn define_element(class: &mut Builder<Type>) {
    class.method("elementType", |this: &Type| this.element().data_type());
    class.method("elementStructType", Type::inner_struct);
    class.method("elementArrayType", |this: &Type| {
        only(this.element(), &MTLArrayType)
    });
}

subclass!(MTLArrayType: MTLType, define_array_type);

fn define_array_type(class: &mut Builder<Type>) {
    define_element(class);
    class.method("elementPointerType", |this: &Type| {
        only(this.element(), &MTLPointerType)
    });
    class.method("stride", |this: &Type| this.element().native.size);
    class.method("argumentIndexStride", |this: &Type| {
        mtl::id_count(&this.element().native)
    });
    class.method("arrayLength", |this: &Type| match this.native.shape {
        Shape::Array { length, .. } => length,
        _ => 0,
    });
}

subclass!(MTLPointerType: MTLType, define_pointer_type);

fn define_pointer_type(class: &mut Builder<Type>) {
    define_element(class);
    class.method("access", |this: &Type| this.access);
    class.method("alignment", |this: &Type| this.element().native.alignment);
    class.method("dataSize", |this: &Type| this.element().native.size);
    class.method("elementIsArgumentBuffer", |this: &Type| {
        mtl::holds_pointers(&this.element().native)
    });
}

pub struct Member {
    name: Text,
    offset: u64,
    id: u64,
    of_type: Id<Type>,
}

class!(MTLStructMember holds Member, define_struct_member);

fn define_struct_member(class: &mut Builder<Member>) {
    class.method("name", |this: &Member| Held(this.name.clone()));
    class.method("offset", |this: &Member| this.offset);
    class.method("argumentIndex", |this: &Member| this.id);
    class.method("dataType", |this: &Member| this.of_type.data_type());
    class.method("structType", |this: &Member| {
        only(&this.of_type, &MTLStructType)
    });
    class.method("arrayType", |this: &Member| {
        only(&this.of_type, &MTLArrayType)
    });
    class.method("pointerType", |this: &Member| {
        only(&this.of_type, &MTLPointerType)
    });
}
