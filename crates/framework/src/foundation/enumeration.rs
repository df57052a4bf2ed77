//! What the collections share: a count of changes, `for…in`, and `NSEnumerator`.

use std::sync::MutexGuard;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::Array;
use crate::bridge::{Builder, Held, Id, Out, Payload, Pointee, class};
use crate::locks::Locked;
use crate::report::{Result, refuse};
use crate::runtime::Object;

/// The items of a collection.
#[derive(Default)]
pub struct Watched<T> {
    items: Locked<T>,
    /// A `for…in` loop ends the program if it sees this change.
    changes: AtomicUsize,
}

impl<T> Watched<T> {
    pub fn new(items: T) -> Self {
        Self {
            items: Locked::new(items),
            changes: AtomicUsize::new(0),
        }
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.items.lock()
    }

    /// `change` returns what it takes out, so that this is released outside the lock.
    pub fn change<R>(&self, change: impl FnOnce(&mut T) -> R) -> R {
        self.changes.fetch_add(1, Ordering::Relaxed);
        change(&mut self.lock())
    }
}

#[repr(C)]
pub struct LoopState {
    position: usize,
    items: *mut *mut Object,
    changes: *mut usize,
}

impl Pointee for LoopState {
    const POINTER: &'static str = "^{?=Q^@^Q[5Q]}";
}

/// Defines `for…in` over what `item` gives for 0, 1, 2 and so on.
pub fn define_loop<T: 'static>(
    class: &mut Builder<Watched<T>>,
    item: impl Fn(&mut T, usize) -> Option<&Id> + Copy + 'static,
) where
    Watched<T>: Payload,
{
    class.conforms_to(&[c"NSFastEnumeration"]);
    class.method(
        "countByEnumeratingWithState:objects:count:",
        move |this: &Watched<T>,
              state: Out<LoopState>,
              buffer: Out<*mut Object>,
              capacity: usize|
              -> Result<usize> {
            // SAFETY: the caller passes its own state, and a buffer of that capacity.
            let Some(state) = (unsafe { state.0.as_mut() }) else {
                refuse!("the state is null");
            };
            let (mut items, indices) = (this.lock(), (state.position..).take(capacity));
            let batch =
                Vec::from_iter(indices.map_while(|index| item(&mut items, index).map(Id::as_ptr)));
            // SAFETY: as above.
            unsafe { buffer.copy_from(&batch) }?;
            (state.items, state.changes) = (buffer.0, this.changes.as_ptr());
            state.position += batch.len();
            Ok(batch.len())
        },
    );
}

/// A copy of a collection's items, and how many have been handed out.
pub struct Cursor(Vec<Id>, usize);

pub fn enumerator(items: Vec<Id>) -> Id<Watched<Cursor>> {
    Id::new(Watched::new(Cursor(items, 0)))
}

impl Cursor {
    fn next(&mut self) -> Option<&Id> {
        let item = self.0.get(self.1)?;
        self.1 += 1;
        Some(item)
    }
}

class!(NSEnumerator holds Watched<Cursor>, define);

fn define(class: &mut Builder<Watched<Cursor>>) {
    define_loop(class, |cursor, _| cursor.next());
    class.method("nextObject", |this: &Watched<Cursor>| {
        Held(this.lock().next().cloned())
    });
    class.method("allObjects", |this: &Watched<Cursor>| {
        let mut cursor = this.lock();
        Array::of(std::iter::from_fn(|| cursor.next().cloned()))
    });
}
