//! `NSArray` and `NSMutableArray`.

use std::mem;

use super::enumeration::{Watched, define_loop, enumerator};
use super::format::objects_until_nil;
use super::range::NOT_FOUND;
use super::{Range, Text};
use crate::bridge::{Block, Builder, Held, Id, In, Out, class, subclass};
use crate::report::{Result, refuse};
use crate::runtime::{Object, Selector, send_with};

pub type Array = Watched<Vec<Id>>;
type Comparator = Block<(Id, Id), isize>;

impl Array {
    pub fn of<T>(items: impl IntoIterator<Item = Id<T>>) -> Id<Self> {
        Id::new(Self::new(
            items.into_iter().map(|item| item.any()).collect(),
        ))
    }

    pub fn of_strings<S: Into<String>>(items: impl IntoIterator<Item = S>) -> Id<Self> {
        Self::of(items.into_iter().map(|item| Text::new(item).frozen()))
    }

    pub fn items(&self) -> Vec<Id> {
        self.lock().clone()
    }

    /// Replaces a range of the items.
    fn splice(&self, range: Range, new: Option<Id>) -> Result {
        self.change(|items| {
            range
                .within(items.len())
                .map(|indices| Vec::from_iter(items.splice(indices, new)))
        })
        .map(drop)
    }

    fn sorted(&self, compare: impl Fn(&Id, &Id) -> isize) -> Vec<Id> {
        let mut items = self.items();
        items.sort_by(|first, second| compare(first, second).cmp(&0));
        items
    }

    fn sorted_by_block(&self, block: Comparator) -> Vec<Id> {
        self.sorted(|first, second| block.call(first.as_ptr(), second.as_ptr()))
    }

    fn sorted_by_selector(&self, selector: Option<Selector>) -> Result<Vec<Id>> {
        let Some(selector) = selector else {
            refuse!("the selector is null")
        };
        // SAFETY: by the caller's promise, the method compares two objects.
        Ok(self.sorted(|first, second| unsafe {
            send_with(first.object(), selector, second.as_ptr())
        }))
    }
}

/// The lines between brackets, as collections describe themselves.
pub fn listing(
    open: &str,
    lines: impl Iterator<Item = String>,
    separator: &str,
    close: &str,
) -> String {
    let lines = Vec::from_iter(lines.map(|line| format!("\n    {line}")));
    format!("{open}{}\n{close}", lines.join(separator))
}

class!(NSArray holds Array, define);
subclass!(NSMutableArray: NSArray, define_mutations);

fn define(class: &mut Builder<Array>) {
    class.allocatable();
    class.constructor("", "array", Array::default);
    class.constructor("", "arrayWithObject:", |item: Id| Array::new(vec![item]));
    class.constructor(
        "initWithArray:",
        "arrayWithArray:",
        |other: Option<Id<Array>>| Array::new(other.map_or_else(Vec::new, |other| other.items())),
    );
    // SAFETY: the caller passes that many.
    class.constructor(
        "initWithObjects:count:",
        "arrayWithObjects:count:",
        |items: In<*mut Object>, count: usize| unsafe { items.objects(count).map(Array::new) },
    );
    class.variadic_constructor("initWithObjects:", "arrayWithObjects:", |items| {
        // SAFETY: the caller passes objects, and then nil.
        unsafe { objects_until_nil(items) }.map(Array::new)
    });
    class.copies(|this: Id<Array>| Array::of(this.items()));
    class.mutable_copies(|this: Id<Array>| Id::new_of(&NSMutableArray, Array::new(this.items())));

    class.methods(&["count", "hash"], |this: &Array| this.lock().len());
    class.method("firstObject", |this: &Array| {
        Held(this.lock().first().cloned())
    });
    class.method("lastObject", |this: &Array| {
        Held(this.lock().last().cloned())
    });
    class.methods(
        &["objectAtIndex:", "objectAtIndexedSubscript:"],
        |this: &Array, index: usize| {
            let items = this.lock();
            Range::new(index, 1)
                .within(items.len())
                .map(|_| Held(items[index].clone()))
        },
    );
    let get = |this: &Array, buffer: Out<*mut Object>, range: Range| {
        let items = this.lock();
        let pointers = Vec::from_iter(items[range.within(items.len())?].iter().map(Id::as_ptr));
        // SAFETY: the caller has room for them.
        unsafe { buffer.copy_from(&pointers) }
    };
    class.method("getObjects:range:", get);
    class.method(
        "getObjects:",
        move |this: &Array, buffer: Out<*mut Object>| {
            let count = this.lock().len();
            get(this, buffer, Range::new(0, count))
        },
    );
    let position = |this: &Array, item: Option<Id>| {
        this.lock().iter().position(|it| Some(it) == item.as_ref())
    };
    class.method("containsObject:", move |this: &Array, item: Option<Id>| {
        position(this, item).is_some()
    });
    class.method("indexOfObject:", move |this: &Array, item: Option<Id>| {
        position(this, item).unwrap_or(NOT_FOUND)
    });
    class.methods(
        &["isEqual:", "isEqualToArray:"],
        |this: &Array, other: Option<Id>| {
            other.is_some_and(|other| {
                other
                    .payload::<Array>()
                    .is_some_and(|other| other.items() == this.items())
            })
        },
    );

    define_loop(class, |items, index| items.get(index));
    class.method("objectEnumerator", |this: &Array| enumerator(this.items()));
    class.method(
        "enumerateObjectsUsingBlock:",
        |this: &Array, block: Block<(Id, usize, Out<bool>)>| {
            let mut stops = false;
            for (index, item) in this.items().iter().enumerate() {
                block.call(item.as_ptr(), index, &raw mut stops);
                if stops {
                    break;
                }
            }
        },
    );
    class.method("description", |this: &Array| {
        listing("(", this.items().iter().map(Id::description), ",", ")")
    });
    class.method(
        "componentsJoinedByString:",
        |this: &Array, separator: Text| {
            Vec::from_iter(this.items().iter().map(Id::description)).join(&separator)
        },
    );
    class.method("arrayByAddingObject:", |this: &Array, item: Id| {
        Array::of([this.items(), vec![item]].concat())
    });
    class.method(
        "arrayByAddingObjectsFromArray:",
        |this: &Array, more: Id<Array>| Array::of([this.items(), more.items()].concat()),
    );
    class.method("subarrayWithRange:", |this: &Array, range: Range| {
        let items = this.lock();
        range
            .within(items.len())
            .map(|indices| Array::of(items[indices].iter().cloned()))
    });
    class.method(
        "sortedArrayUsingComparator:",
        |this: &Array, block: Comparator| Array::of(this.sorted_by_block(block)),
    );
    class.method(
        "sortedArrayUsingSelector:",
        |this: &Array, selector: Option<Selector>| this.sorted_by_selector(selector).map(Array::of),
    );
}

fn define_mutations(class: &mut Builder<Array>) {
    let set = |this: &Array, new: Vec<Id>| drop(this.change(|items| mem::replace(items, new)));
    class.constructor("initWithCapacity:", "arrayWithCapacity:", |_: usize| {
        Array::default()
    });
    class.method("addObject:", |this: &Array, item: Id| {
        this.change(|items| items.push(item))
    });
    class.method(
        "addObjectsFromArray:",
        |this: &Array, more: Option<Id<Array>>| {
            let more = more.map_or_else(Vec::new, |more| more.items());
            this.change(|items| items.extend(more))
        },
    );
    class.method(
        "insertObject:atIndex:",
        |this: &Array, item: Id, index: usize| this.splice(Range::new(index, 0), Some(item)),
    );
    class.method(
        "replaceObjectAtIndex:withObject:",
        |this: &Array, index: usize, item: Id| this.splice(Range::new(index, 1), Some(item)),
    );
    class.method(
        "setObject:atIndexedSubscript:",
        |this: &Array, item: Id, index: usize| {
            let replaced = usize::from(index != this.lock().len());
            this.splice(Range::new(index, replaced), Some(item))
        },
    );
    class.method("removeObjectAtIndex:", |this: &Array, index: usize| {
        this.splice(Range::new(index, 1), None)
    });
    class.method("removeObject:", |this: &Array, item: Option<Id>| {
        drop(
            this.change(|items| {
                Vec::from_iter(items.extract_if(.., |it| Some(&*it) == item.as_ref()))
            }),
        )
    });
    class.method("removeLastObject", |this: &Array| {
        drop(this.change(Vec::pop))
    });
    class.method("removeAllObjects", move |this: &Array| {
        set(this, Vec::new())
    });
    class.method(
        "sortUsingComparator:",
        move |this: &Array, block: Comparator| set(this, this.sorted_by_block(block)),
    );
    class.method(
        "sortUsingSelector:",
        move |this: &Array, selector: Option<Selector>| {
            this.sorted_by_selector(selector)
                .map(|sorted| set(this, sorted))
        },
    );
}
