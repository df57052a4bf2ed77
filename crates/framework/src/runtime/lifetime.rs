//! Allocating instances, counting their references, and the calls that ARC emits for that.
//!
//! Under validation a deallocated instance stays a while as a *zombie*, so that a message to it can
//! be reported.

use std::collections::VecDeque;
use std::ptr::{self, NonNull};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};

use super::{Class, Object, Selector, pool, selector, send, send_with, side_table};
use crate::bridge::{Builder, class_static};
use crate::locks::Locked;
use crate::{report, settings};

/// The flags in the low bits of a reference count.
const IS_DEALLOCATING: usize = 1;
const HAS_SIDE_TABLE: usize = 2;
const ONE: usize = 4;

/// How many zombies are kept. Older ones are freed, so that a long run's memory stays bounded.
const MAX_ZOMBIES: usize = 4096;

static LIVE_OBJECTS: AtomicUsize = AtomicUsize::new(0);

/// The start of an instance of `NSObject`. Blocks, classes and string literals have no count.
#[repr(C)]
pub struct Counted {
    object: Object,
    /// In a zombie, its former class.
    references: AtomicUsize,
}

class_static!(Zombie as "anymetal_zombie_class": None, |_: &mut Builder<()>| {});

impl Counted {
    /// The header of a static instance, whose count is too high ever to reach zero.
    pub const fn immortal(class: &'static Class) -> Self {
        Self {
            object: Object::new(class),
            references: AtomicUsize::new(1 << (usize::BITS - 2)),
        }
    }

    /// A zeroed instance with one reference. Its payload is still to be written.
    pub fn allocate(class: &'static Class) -> NonNull<Object> {
        // SAFETY: it has no preconditions.
        let memory = NonNull::new(unsafe { libc::calloc(1, class.instance_size()) });
        let memory = memory
            .unwrap_or_else(|| report::fatal("out of memory"))
            .cast();
        let (object, references) = (Object::new(class), AtomicUsize::new(ONE));
        // SAFETY: every instance is at least this large, and `calloc` aligns for any payload.
        unsafe { memory.write(Self { object, references }) };
        LIVE_OBJECTS.fetch_add(1, Relaxed);
        memory.cast()
    }

    /// The header of `object`, unless it is of a kind that has none.
    pub(super) fn of(object: &Object) -> Option<&Self> {
        let retain = |class: &'static Class| class.own_method(selector!("retain")).is_some();
        // Each of our own kinds without a count overrides `retain`.
        let is_ours = |class: &'static Class| class.data.is_none() && !class.origin.is_null();
        let root = object
            .class()
            .ancestors()
            .find(|&class| is_ours(class) && retain(class))?;
        // SAFETY: instances of `NSObject` start with this header.
        ptr::eq(root, &crate::foundation::NSObject).then(|| unsafe { &*object.as_ptr().cast() })
    }

    pub fn count(&self) -> usize {
        self.references.load(Relaxed) / ONE
    }

    pub fn retain(&self) {
        self.references.fetch_add(ONE, Relaxed);
    }

    /// Retains it unless it is going away.
    pub(super) fn try_retain(&self) -> bool {
        let more = |word: usize| (word >= ONE && word & IS_DEALLOCATING == 0).then(|| word + ONE);
        self.references.fetch_update(Relaxed, Relaxed, more).is_ok()
    }

    pub(super) fn is_deallocating(&self) -> bool {
        let word = self.references.load(Relaxed);
        word < ONE || word & IS_DEALLOCATING != 0
    }

    pub(super) fn mark_side_table(&self) {
        self.references.fetch_or(HAS_SIDE_TABLE, Relaxed);
    }

    /// # Safety
    ///
    /// The caller gives up a reference to this instance.
    pub unsafe fn release(this: *mut Self) {
        // SAFETY: the caller's reference keeps it alive, and then we have the last.
        unsafe {
            if (*this).references.fetch_sub(ONE, AcqRel) & !HAS_SIDE_TABLE == ONE {
                (*this).references.fetch_or(IS_DEALLOCATING, Relaxed);
                send::<()>(&(*this).object, selector!("dealloc"));
            }
        }
    }

    /// Destroys the variables of every class of an instance, and frees it.
    ///
    /// # Safety
    ///
    /// Nothing uses the instance afterwards.
    pub unsafe fn dispose(this: *mut Self) {
        static ZOMBIES: Locked<VecDeque<usize>> = Locked::new(VecDeque::new());
        // SAFETY: it is alive until it is freed below.
        let Self { object, references } = unsafe { &*this };
        let class = object.class();
        call_own_methods(class.ancestors(), object, selector!(".cxx_destruct"));
        if references.load(Relaxed) & HAS_SIDE_TABLE != 0 {
            side_table::clear(object);
        }
        if let Some(layout) = class.layout() {
            // SAFETY: the instance has this payload, which nothing uses any more.
            unsafe { (layout.drop)(this.cast()) };
        }
        LIVE_OBJECTS.fetch_sub(1, Relaxed);
        let mut unused = this.expose_provenance();
        if settings::is_validating() {
            references.store(ptr::from_ref(class).expose_provenance(), Relaxed);
            object.isa.store(ptr::from_ref(&Zombie).cast_mut(), Relaxed);
            let mut zombies = ZOMBIES.lock();
            zombies.push_back(unused);
            let is_full = zombies.len() > MAX_ZOMBIES;
            unused = zombies.pop_front_if(|_| is_full).unwrap_or(0);
        }
        // SAFETY: it is null, or from `allocate` and unused.
        unsafe { libc::free(ptr::with_exposed_provenance_mut(unused)) };
    }
}

/// What `+alloc` returns: an instance with its default payload and its C++ members constructed.
pub fn instantiate(class: &'static Class) -> report::Result<NonNull<Object>> {
    let initialize = class.layout().map(|layout| layout.initialize);
    if initialize.is_some_and(|initialize| initialize.is_none()) {
        report::refuse!("a program cannot make one itself");
    }
    let object = Counted::allocate(class);
    // SAFETY: the instance is new, and has room for its class's payload.
    unsafe {
        initialize
            .flatten()
            .inspect(|initialize| initialize(object.as_ptr()));
        let from_the_root = Vec::from_iter(class.ancestors()).into_iter().rev();
        call_own_methods(from_the_root, object.as_ref(), selector!(".cxx_construct"));
    }
    Ok(object)
}

/// Calls one of the methods that clang generates, in each compiled class that has it.
fn call_own_methods(
    classes: impl Iterator<Item = &'static Class>,
    object: &Object,
    selector: Selector,
) {
    let compiled = classes.filter(|class| class.data.is_some());
    for method in compiled.filter_map(|class| class.own_method(selector)) {
        type Generated = extern "C" fn(&Object, Selector);
        // SAFETY: these methods take no arguments, and any result may be ignored.
        unsafe {
            std::mem::transmute::<super::Imp, Generated>(method.implementation())(object, selector)
        };
    }
}

/// The class that `object` had, if it is a zombie.
pub fn former_class(object: &Object) -> Option<&'static Class> {
    // SAFETY: a zombie keeps its class where its count was.
    ptr::eq(object.class(), &Zombie).then(|| unsafe {
        &*ptr::with_exposed_provenance(
            (*object.as_ptr().cast::<Counted>())
                .references
                .load(Relaxed),
        )
    })
}

#[unsafe(no_mangle)]
extern "C" fn anymetal_live_objects() -> usize {
    LIVE_OBJECTS.load(Relaxed)
}

/// Defines functions that send a message which returns an object, or give nil for nil.
macro_rules! sends {
    ($($name:ident => $selector:literal),* $(,)?) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name(object: *mut Object) -> *mut Object {
            // SAFETY: by the caller's promise it is nil or alive, and the method returns an object.
            unsafe { object.as_ref().map_or(object, |object| send(object, selector!($selector))) }
        }
    )*};
}

sends! {
    objc_alloc => "alloc",
    objc_opt_new => "new",
    objc_opt_self => "self",
    objc_opt_class => "class",
    objc_retain => "retain",
    CFRetain => "retain",
    objc_autorelease => "autorelease",
    // Apple's runtime may skip the pool for a returned object. That is not promised, so ours does
    // not.
    objc_autoreleaseReturnValue => "autorelease",
    objc_retainAutoreleasedReturnValue => "retain",
    objc_claimAutoreleasedReturnValue => "retain",
    objc_unsafeClaimAutoreleasedReturnValue => "self",
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn objc_release(object: *mut Object) {
    // SAFETY: by the caller's promise it is nil or its own to release, and `release` returns
    // nothing.
    unsafe {
        object
            .as_ref()
            .map_or((), |object| send(object, selector!("release")))
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn CFRelease(object: *mut Object) {
    // SAFETY: the contract is the same.
    unsafe { objc_release(object) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn CFGetRetainCount(object: &Object) -> usize {
    // SAFETY: that is the method's type.
    unsafe { send(object, selector!("retainCount")) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn objc_allocWithZone(class: Option<&Object>) -> Option<&Object> {
    // SAFETY: that is the method's type, and zones are ignored.
    unsafe { send_with(class?, selector!("allocWithZone:"), ptr::null::<u8>()) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn objc_alloc_init(class: *mut Object) -> Option<&'static Object> {
    // SAFETY: by the caller's promise it is nil or a class, and `init` returns an object.
    unsafe { send(objc_alloc(class).as_ref()?, selector!("init")) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn objc_opt_isKindOfClass(object: Option<&Object>, class: *const Class) -> bool {
    // SAFETY: that is the method's type.
    object.is_some_and(
        |it| unsafe { send_with::<_, u8>(it, selector!("isKindOfClass:"), class) } != 0,
    )
}

#[unsafe(no_mangle)]
unsafe extern "C" fn objc_opt_respondsToSelector(
    object: Option<&Object>,
    asked: Option<Selector>,
) -> bool {
    // SAFETY: that is the method's type.
    object.is_some_and(
        |it| unsafe { send_with::<_, u8>(it, selector!("respondsToSelector:"), asked) } != 0,
    )
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn objc_retainAutorelease(object: *mut Object) -> *mut Object {
    // SAFETY: the contracts are the same, and the pool gets the new reference.
    unsafe { pool::autorelease(objc_retain(object)) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn objc_retainAutoreleaseReturnValue(object: *mut Object) -> *mut Object {
    // SAFETY: the contract is the same.
    unsafe { objc_retainAutorelease(object) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn objc_storeStrong(variable: *mut *mut Object, value: *mut Object) {
    // SAFETY: by the caller's promise, the variable owns its old value.
    unsafe { objc_release(variable.replace(objc_retain(value))) }
}
