//! The root class, and `NSAutoreleasePool`.

use std::ptr;

use crate::bridge::{Builder, Id, Receiver, by_value, class, class_static};
use crate::report::{Result, refuse};
use crate::runtime::lifetime::{self, Counted};
use crate::runtime::{
    Class, Object, Protocol, Selector, pool, selector, send, send_with, unrecognized,
};

/// An `NSZone *`, which nothing looks at.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Zone(usize);

by_value!(Zone => "^{_NSZone=}");

class_static!(
    NSObject as "OBJC_CLASS_$_NSObject", "OBJC_METACLASS_$_NSObject"; None,
    define_object
);

fn define_object(class: &mut Builder<()>) {
    class.conforms_to(&[c"NSObject"]);
    define_lifetime(class);
    define_identity(class);
    define_messaging(class);
}

/// A class answers these too, since the root's metaclass inherits from the root.
fn define_lifetime(class: &mut Builder<()>) {
    fn counted<'a>(this: Receiver) -> &'a Counted {
        // SAFETY: every kind of object without a count overrides the methods that call this.
        unsafe { &*this.0.cast() }
    }
    let allocate =
        |class: &'static Class| lifetime::instantiate(class).map(|new| Receiver(new.as_ptr()));
    class.class_method("initialize", |_: Receiver| ());
    class.class_method("allocWithZone:", move |class: &'static Class, _: Zone| {
        allocate(class)
    });
    // SAFETY: here and below, each message is sent with its method's type.
    class.class_method("alloc", |class: Receiver| unsafe {
        Receiver(send_with(&class, selector!("allocWithZone:"), Zone(0)))
    });
    // SAFETY: as above.
    class.class_method("new", |class: Receiver| unsafe {
        let new = send::<Option<&Object>>(&class, selector!("alloc"));
        Receiver(new.map_or(ptr::null_mut(), |new| send(new, selector!("init"))))
    });
    class.method("init", |this: Receiver| this);
    // SAFETY: as above.
    class.method("copy", |this: Receiver| unsafe {
        Receiver(send_with(&this, selector!("copyWithZone:"), Zone(0)))
    });
    // SAFETY: as above.
    class.method("mutableCopy", |this: Receiver| unsafe {
        Receiver(send_with(&this, selector!("mutableCopyWithZone:"), Zone(0)))
    });

    class.method("retain", |this: Receiver| {
        counted(this).retain();
        this
    });
    class.method("retainCount", |this: Receiver| counted(this).count());
    // SAFETY: the caller gives up a reference.
    class.method("release", |this: Receiver| unsafe {
        Counted::release(this.0.cast())
    });
    class.method("autorelease", |this: Receiver| {
        // SAFETY: as above.
        Receiver(unsafe { pool::autorelease(this.0) })
    });
    // SAFETY: `release` sends this after the last reference has gone.
    class.method("dealloc", |this: Receiver| unsafe {
        Counted::dispose(this.0.cast())
    });

    for name in ["retain", "autorelease", "copy"] {
        class.class_method(name, |class: Receiver| class);
    }
    class.class_method("class", |class: &'static Class| Some(class));
    class.class_method("copyWithZone:", |class: Receiver, _: Zone| class);
    class.class_method("release", |_: Receiver| ());
    class.class_method("retainCount", |_: Receiver| usize::MAX);
}

fn define_identity(class: &mut Builder<()>) {
    type MaybeClass = Option<&'static Class>;
    let conforms = |class: &'static Class, protocol: Option<&'static Protocol>| {
        protocol.is_some_and(|protocol| class.conforms_to(protocol.name()))
    };
    let inherits = |class: &'static Class, other: MaybeClass| {
        other.is_some_and(|other| class.is_subclass_of(other))
    };
    class.method("self", |this: Receiver| this);
    class.method("hash", |this: Receiver| this.0.addr());
    class.method("isEqual:", |this: Receiver, other: Receiver| {
        this.0 == other.0
    });
    class.method("isProxy", |_: Receiver| false);
    class.method("class", |this: Receiver| Some(this.class()));
    class.method("className", |this: Receiver| this.class().to_string());
    class.method("superclass", |this: Receiver| this.class().superclass());
    class.method(
        "isKindOfClass:",
        move |this: Receiver, other: MaybeClass| inherits(this.class(), other),
    );
    class.method("isMemberOfClass:", |this: Receiver, other: MaybeClass| {
        other.is_some_and(|other| ptr::eq(this.class(), other))
    });
    class.method(
        "conformsToProtocol:",
        move |this: Receiver, protocol: Option<&'static Protocol>| conforms(this.class(), protocol),
    );
    class.method("description", |this: Receiver| {
        format!("<{}: {:p}>", this.class(), this.0)
    });
    class.method("debugDescription", |this: Id| this.description());

    class.class_method("superclass", |class: &'static Class| class.superclass());
    class.class_method("isSubclassOfClass:", inherits);
    class.class_method("conformsToProtocol:", conforms);
    class.class_method("description", |class: &'static Class| class.to_string());
}

fn define_messaging(class: &mut Builder<()>) {
    fn required(selector: Option<Selector>) -> Result<Selector> {
        selector.map_or_else(|| refuse!("the selector is null"), Ok)
    }
    let responds = |class: &'static Class, selector: Option<Selector>| {
        selector.and_then(|it| class.method(it))
    };
    class.method(
        "respondsToSelector:",
        move |this: Receiver, selector: Option<Selector>| {
            responds(this.class(), selector).is_some()
        },
    );
    class.class_method(
        "instancesRespondToSelector:",
        move |class: &'static Class, selector: Option<Selector>| {
            responds(class, selector).is_some()
        },
    );
    class.method(
        "methodForSelector:",
        move |this: Receiver, selector: Option<Selector>| {
            responds(this.class(), selector).map(|method| method.implementation())
        },
    );
    // metal-cpp asks this only about selectors that `respondsToSelector:` has denied.
    class.method(
        "methodSignatureForSelector:",
        move |this: Receiver, selector: Option<Selector>| -> Result<Option<Id>> {
            responds(this.class(), selector).map_or(Ok(None), |_| {
                refuse!("anymetal does not provide NSMethodSignature")
            })
        },
    );
    class.method(
        "doesNotRecognizeSelector:",
        |this: Receiver, selector: Option<Selector>| -> Result {
            unrecognized(this.class(), required(selector)?)
        },
    );
    // SAFETY: by the caller's promise, the method has this type or returns nothing.
    class.method(
        "performSelector:",
        |this: Receiver, selector: Option<Selector>| unsafe {
            Result::Ok(Receiver(send(&this, required(selector)?)))
        },
    );
    // SAFETY: as above.
    class.method(
        "performSelector:withObject:",
        |this: Receiver, selector: Option<Selector>, object: Receiver| unsafe {
            Result::Ok(Receiver(send_with(&this, required(selector)?, object.0)))
        },
    );
}

/// The token of the pool that `init` opened.
#[derive(Default)]
pub struct AutoreleasePool(Option<usize>);

impl Drop for AutoreleasePool {
    fn drop(&mut self) {
        self.0
            .inspect(|&token| pool::objc_autoreleasePoolPop(token));
    }
}

class!(NSAutoreleasePool holds AutoreleasePool, define_autorelease_pool);

fn define_autorelease_pool(class: &mut Builder<AutoreleasePool>) {
    class.allocatable();
    class.constructor("init", "", || {
        AutoreleasePool(Some(pool::objc_autoreleasePoolPush()))
    });
    class.method("drain", |this: Receiver| {
        // SAFETY: the caller gives up its reference.
        unsafe { lifetime::objc_release(this.0) }
    });
    class.method("addObject:", |_: Receiver, object: Receiver| {
        // SAFETY: as above.
        unsafe { pool::autorelease(object.0) };
    });
}
