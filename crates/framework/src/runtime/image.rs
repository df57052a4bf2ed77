//! Loads the Objective-C of a program or shared library. A constructor in `objc/objc.h` calls this.

use std::collections::BTreeSet;
use std::ffi::{CStr, c_char};
use std::slice;

use super::abi::{self, Category, MethodEntry};
use super::{Class, Imp, Method, Protocol, Selector, registry, selector};
use crate::locks::Locked;

/// The bounds of a section, which are both null if the image lacks it.
#[repr(C)]
struct Section<T>(*mut T, *mut T);

#[repr(C)]
struct Image {
    selectors: Section<*const c_char>,
    protocols: Section<&'static Protocol>,
    classes: Section<&'static Class>,
    categories: Section<&'static Category>,
}

impl<T> Section<T> {
    /// # Safety
    ///
    /// The bounds are the linker's, and nothing else uses the section meanwhile.
    unsafe fn entries<'a>(&self) -> &'a mut [T] {
        if self.0.is_null() {
            return &mut [];
        }
        // SAFETY: by this function's contract.
        unsafe { slice::from_raw_parts_mut(self.0, self.1.offset_from_unsigned(self.0)) }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn anymetal_load_objc_image(image: &Image) {
    // SAFETY: the header passes the linker's bounds, before any of the image's code has run.
    let (selectors, protocols, classes, categories) = unsafe {
        let Image {
            selectors,
            protocols,
            classes,
            categories,
        } = image;
        (
            selectors.entries(),
            protocols.entries(),
            classes.entries(),
            categories.entries(),
        )
    };
    // Each of the image's source files has a constructor.
    static LOADED: Locked<BTreeSet<usize>> = Locked::new(BTreeSet::new());
    let interned = |name: *const c_char| {
        // SAFETY: until it is interned, a selector's reference is its name.
        Selector::new(unsafe { CStr::from_ptr(name) })
            .name()
            .as_ptr()
    };
    // An image that was unloaded may come back at the same address, with fresh references.
    let is_fresh = selectors
        .first()
        .is_some_and(|&first| interned(first) != first);
    let identity = image.selectors.0.addr() ^ image.classes.0.addr() ^ image.categories.0.addr();
    if !LOADED.lock().insert(identity) && !is_fresh {
        return;
    }
    for reference in selectors {
        *reference = interned(*reference);
    }
    protocols.iter().for_each(|protocol| protocol.load());
    classes.iter().for_each(|class| registry::register(class));
    categories.iter().for_each(|category| attach(category));

    classes.sort_by_key(|class| class.ancestors().count());
    for class in &*classes {
        run_load(
            class,
            abi::entries(class.metaclass().data.and_then(|data| data.methods)),
        );
    }
    for category in &*categories {
        category
            .class
            .inspect(|class| run_load(class, abi::entries(category.class_methods)));
    }
}

fn attach(category: &Category) {
    let Some(class) = category.class else { return };
    let methods = |list| abi::entries(list).iter().map(Method::compiled);
    registry::change(class, |members| {
        members.add_methods(methods(category.instance_methods));
        members.add_protocols(abi::protocols(category.protocols));
    });
    registry::change(class.metaclass(), |members| {
        members.add_methods(methods(category.class_methods))
    });
}

fn run_load(class: &'static Class, class_methods: &[MethodEntry]) {
    if let Some(load) = class_methods
        .iter()
        .find(|method| method.name.get() == c"load")
    {
        type Load = unsafe extern "C" fn(&Class, Selector);
        // SAFETY: that is the type of `+load`.
        super::pool::with_pool(|| unsafe {
            std::mem::transmute::<Imp, Load>(load.implementation)(class, selector!("load"))
        });
    }
}
