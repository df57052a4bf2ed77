//! `NSSet` and `NSMutableSet`.

use std::mem;

use indexmap::IndexSet;

use super::Array;
use super::array::listing;
use super::enumeration::{Watched, define_loop, enumerator};
use super::format::objects_until_nil;
use crate::bridge::{Builder, Held, Id, In, class, subclass};
use crate::runtime::Object;

type Set = Watched<IndexSet<Id>>;

impl Set {
    fn with(items: Vec<Id>) -> Self {
        Self::new(items.into_iter().collect())
    }

    fn members(&self) -> Vec<Id> {
        self.lock().iter().cloned().collect()
    }
}

class!(NSSet holds Set, define);
subclass!(NSMutableSet: NSSet, define_mutations);

fn define(class: &mut Builder<Set>) {
    class.allocatable();
    class.constructor("", "set", Set::default);
    class.constructor("", "setWithObject:", |item: Id| Set::with(vec![item]));
    class.constructor(
        "initWithArray:",
        "setWithArray:",
        |items: Option<Id<Array>>| Set::with(items.map_or_else(Vec::new, |items| items.items())),
    );
    // SAFETY: the caller passes that many.
    class.constructor(
        "initWithObjects:count:",
        "setWithObjects:count:",
        |items: In<*mut Object>, count: usize| unsafe { items.objects(count).map(Set::with) },
    );
    class.variadic_constructor("initWithObjects:", "setWithObjects:", |items| {
        // SAFETY: the caller passes objects, and then nil.
        unsafe { objects_until_nil(items) }.map(Set::with)
    });
    class.copies(|this: Id<Set>| Id::new(Set::with(this.members())));
    class.mutable_copies(|this: Id<Set>| Id::new_of(&NSMutableSet, Set::with(this.members())));

    let member = |this: &Set, item: Option<Id>| this.lock().get(&item?).cloned();
    class.methods(&["count", "hash"], |this: &Set| this.lock().len());
    class.method("member:", move |this: &Set, item: Option<Id>| {
        Held(member(this, item))
    });
    class.method("containsObject:", move |this: &Set, item: Option<Id>| {
        member(this, item).is_some()
    });
    class.method("anyObject", |this: &Set| Held(this.lock().first().cloned()));
    class.method("allObjects", |this: &Set| Array::of(this.members()));
    class.method("isEqual:", |this: &Set, other: Option<Id>| {
        let members = this.lock().clone();
        other.is_some_and(|other| {
            other
                .payload::<Set>()
                .is_some_and(|other| *other.lock() == members)
        })
    });
    define_loop(class, |items, index| items.get_index(index));
    class.method("objectEnumerator", |this: &Set| enumerator(this.members()));
    class.method("description", |this: &Set| {
        listing("{(", this.members().iter().map(Id::description), ",", ")}")
    });
}

fn define_mutations(class: &mut Builder<Set>) {
    class.constructor("initWithCapacity:", "setWithCapacity:", |_: usize| {
        Set::default()
    });
    class.method("addObject:", |this: &Set, item: Id| {
        _ = this.change(|items| items.insert(item.clone()))
    });
    class.method("addObjectsFromArray:", |this: &Set, more: Id<Array>| {
        this.change(|items| items.extend(more.items()))
    });
    class.method("removeObject:", |this: &Set, item: Id| {
        drop(this.change(|items| items.swap_take(&item)))
    });
    class.method("removeAllObjects", |this: &Set| {
        drop(this.change(mem::take))
    });
}
