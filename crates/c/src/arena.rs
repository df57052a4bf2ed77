//! Owns the text and the structs that a handle lends to C.

use std::any::Any;
use std::ffi::c_char;

/// What it holds never moves or changes, and is freed with it.
#[derive(Default)]
pub(crate) struct Arena(Vec<Box<dyn Any>>);

impl Arena {
    pub(crate) fn slice<T: 'static>(&mut self, items: Vec<T>) -> *const T {
        let start = items.as_ptr();
        self.0.push(Box::new(items));
        start
    }

    pub(crate) fn one<T: 'static>(&mut self, item: T) -> *const T {
        self.slice(vec![item])
    }

    pub(crate) fn text(&mut self, text: &str) -> *const c_char {
        self.slice([text.as_bytes(), b"\0"].concat()).cast()
    }

    /// An array of pointers, which leaves the structs that they point to free to grow.
    pub(crate) fn list<T, U: 'static>(
        &mut self,
        items: &[T],
        mut describe: impl FnMut(&mut Self, &T) -> *const U,
    ) -> *const *const U {
        let pointers = items.iter().map(|item| describe(self, item)).collect();
        self.slice(pointers)
    }
}

/// A description for C, with all that it points to.
pub(crate) struct WithArena<T> {
    pub(crate) pointer: *const T,
    _arena: Arena,
}

// SAFETY: an arena holds plain data that nothing changes once it is lent.
unsafe impl<T> Send for WithArena<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for WithArena<T> {}

impl<T: 'static> WithArena<T> {
    pub(crate) fn new(describe: impl FnOnce(&mut Arena) -> T) -> Self {
        let mut arena = Arena::default();
        let description = describe(&mut arena);
        Self {
            pointer: arena.one(description),
            _arena: arena,
        }
    }
}
