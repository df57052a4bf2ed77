//! The table in which a class lists its methods.

use std::any::TypeId;
use std::ffi::{CStr, CString};
use std::marker::PhantomData;

use super::thunk::{self, Body, Constructor, Variadic};
use super::{Argument, Held, Id, Instance, Payload, Receiver, Return};
use crate::foundation::Zone;
use crate::locks::Locked;
use crate::report::Result;
use crate::runtime::lifetime::{instantiate, objc_release};
use crate::runtime::{Class, Imp, Layout, Method, Selector, Table, VaList};

/// Collects the methods of a class whose payload is `T`.
pub struct Builder<'a, T> {
    table: &'a mut Table,
    since: u32,
    payload: PhantomData<T>,
}

impl<T> Builder<'_, T> {
    pub fn fill(table: &mut Table, define: impl FnOnce(&mut Builder<'_, T>)) {
        define(&mut Builder {
            table,
            since: 0,
            payload: PhantomData,
        });
    }

    /// Says that the methods which follow came with this version of macOS.
    pub fn since(&mut self, macos: u32) {
        self.since = macos;
    }

    pub fn conforms_to(&mut self, protocols: &[&'static CStr]) {
        self.table.protocols.extend(protocols);
    }

    pub fn method<Shape>(&mut self, selector: &str, body: impl Body<Shape>) {
        let method = self.make(selector, thunk::parts(body));
        self.table.instance_methods.push(method);
    }

    /// One body under several names.
    pub fn methods<Shape>(&mut self, selectors: &[&str], body: impl Body<Shape>) {
        selectors
            .iter()
            .for_each(|selector| self.method(selector, body));
    }

    /// The body's first parameter is the class.
    pub fn class_method<Shape>(&mut self, selector: &str, body: impl Body<Shape>) {
        let method = self.make(selector, thunk::parts(body));
        self.table.class_methods.push(method);
    }

    /// For objects that the compiler lays out, with no count of references and no payload.
    pub fn immortal(&mut self) {
        self.table.layout = Some(Layout {
            payload: TypeId::of::<()>(),
            size: size_of::<Instance<()>>(),
            initialize: None,
            drop: |_| (),
        });
        self.methods(&["retain", "autorelease"], |this: Receiver| this);
        self.method("release", |_: Receiver| ());
        self.method("retainCount", |_: Receiver| usize::MAX);
    }

    /// `copy` gives what `copy` returns, which for an immutable object may be itself.
    pub fn copies<S: Argument, R: Return>(&mut self, copy: impl Fn(S) -> R + Copy + 'static) {
        self.conforms_to(&[c"NSCopying"]);
        self.method("copyWithZone:", move |this: S, _: Zone| copy(this));
    }

    pub fn mutable_copies<S: Argument, R: Return>(
        &mut self,
        copy: impl Fn(S) -> R + Copy + 'static,
    ) {
        self.conforms_to(&[c"NSMutableCopying"]);
        self.method("mutableCopyWithZone:", move |this: S, _: Zone| copy(this));
    }

    fn make(&self, selector: &str, (implementation, mut types): (Imp, String)) -> Method {
        if types.ends_with("@:") {
            types += &"@".repeat(selector.matches(':').count());
        }
        let types = CString::new(types).unwrap_or_default();
        let mut method = Method::new(Selector::named(selector), &types, implementation);
        method.since = self.since;
        method
    }
}

impl<T: Payload> Builder<'_, T> {
    pub fn holds_payload(&mut self) {
        self.table.layout = Some(Layout {
            payload: TypeId::of::<T>(),
            size: size_of::<Instance<T>>(),
            initialize: None,
            // SAFETY: the runtime passes an instance of this class, which is not used again.
            drop: |object| unsafe {
                (&raw mut (*object.cast::<Instance<T>>()).payload).drop_in_place()
            },
        });
    }

    /// Lets programs `alloc` it.
    pub fn allocatable(&mut self)
    where
        T: Default,
    {
        if let Some(layout) = &mut self.table.layout {
            // SAFETY: the runtime passes a new instance of this class.
            layout.initialize = Some(|object| unsafe {
                (&raw mut (*object.cast::<Instance<T>>()).payload).write(T::default())
            });
        }
    }

    /// An `init…` method, and a class method that allocates too. Either name may be empty.
    pub fn constructor<Arguments>(
        &mut self,
        initializer: &str,
        factory: &str,
        make: impl Constructor<T, Arguments>,
    ) {
        if !initializer.is_empty() {
            let method = self.make(initializer, make.initializer());
            self.table.instance_methods.push(method);
        }
        if !factory.is_empty() {
            let method = self.make(factory, make.factory());
            self.table.class_methods.push(method);
        }
    }

    /// As [`Self::constructor`], with arguments that are read from a list.
    pub fn variadic_constructor(
        &mut self,
        initializer: &str,
        factory: &str,
        make: impl Fn(&mut VaList) -> Result<T> + Copy + 'static,
    ) {
        self.method::<Variadic<_>>(
            initializer,
            move |this: Receiver, arguments: &mut VaList| initialize(this, Some(make(arguments)?)),
        );
        self.class_method::<Variadic<_>>(
            factory,
            move |class: &'static Class, arguments: &mut VaList| {
                create(class, Some(make(arguments)?))
            },
        );
    }
}

impl<T: Clone + Default + 'static> Builder<'_, Locked<T>>
where
    Locked<T>: Payload,
{
    /// Makes it a bag of properties that programs create and copy.
    pub fn descriptor(&mut self) {
        self.allocatable();
        self.copies(|this: Id<Locked<T>>| Id::new(Locked::new(this.get())));
    }

    /// The getter and the setter of a field.
    pub fn property<V: Argument + Return + Clone>(
        &mut self,
        name: &str,
        field: impl Fn(&mut T) -> &mut V + Copy + 'static,
    ) {
        self.method(name, move |this: &Locked<T>| {
            Held(field(&mut this.lock()).clone())
        });
        let setter = format!("set{}{}:", name[..1].to_uppercase(), &name[1..]);
        self.method(&setter, move |this: &Locked<T>, value: V| {
            let old = std::mem::replace(field(&mut this.lock()), value);
            drop(old);
        });
    }
}

/// Replaces the payload that `alloc` gave, or releases the receiver and gives nil.
pub(super) fn initialize<T: Payload>(
    this: Receiver,
    payload: Option<T>,
) -> Result<Option<Receiver>> {
    Instance::<T>::payload_of(&this)?;
    // SAFETY: an `init…` method owns its receiver, which no other thread has yet, and which was
    // just seen to hold a `T`.
    unsafe {
        let Some(payload) = payload else {
            objc_release(this.0);
            return Ok(None);
        };
        (*this.0.cast::<Instance<T>>()).payload = payload;
    }
    Ok(Some(this))
}

pub(super) fn create<T: Payload>(class: &'static Class, payload: Option<T>) -> Result<Option<Id>> {
    if payload.is_none() {
        return Ok(None);
    }
    // SAFETY: we own the new instance.
    let object = unsafe { Id::from_owned(instantiate(class)?) };
    initialize(Receiver(object.as_ptr()), payload)?;
    Ok(Some(object))
}
