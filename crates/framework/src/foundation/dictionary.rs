//! `NSDictionary` and `NSMutableDictionary`.

use std::mem;

use indexmap::IndexMap;

use super::Array;
use super::array::listing;
use super::enumeration::{Watched, define_loop, enumerator};
use super::format::objects_until_nil;
use crate::bridge::{Block, Builder, Copied, Held, Id, In, Out, class, subclass};
use crate::report::{Result, refuse};
use crate::runtime::Object;

pub type Dictionary = Watched<IndexMap<Id, Id>>;

impl Dictionary {
    pub fn of(entries: impl IntoIterator<Item = (Id, Id)>) -> Self {
        Self::new(
            entries
                .into_iter()
                .map(|(key, value)| (key.copied(), value))
                .collect(),
        )
    }

    pub fn entries(&self) -> IndexMap<Id, Id> {
        self.lock().clone()
    }

    pub fn get(&self, key: &Id) -> Option<Id> {
        self.lock().get(key).cloned()
    }

    fn zipped(values: Vec<Id>, keys: Vec<Id>) -> Result<Self> {
        if keys.len() != values.len() {
            refuse!("there are {} keys for {} objects", keys.len(), values.len());
        }
        Ok(Self::of(keys.into_iter().zip(values)))
    }

    /// A nil value removes the key.
    fn set(&self, value: Option<Id>, Copied(key): Copied) {
        drop(self.change(|entries| match value {
            Some(value) => entries.insert(key, value),
            None => entries.swap_remove(&key),
        }));
    }
}

class!(NSDictionary holds Dictionary, define);
subclass!(NSMutableDictionary: NSDictionary, define_mutations);

fn define(class: &mut Builder<Dictionary>) {
    type Objects = In<*mut Object>;
    class.allocatable();
    class.constructor("", "dictionary", Dictionary::default);
    class.constructor("", "dictionaryWithObject:forKey:", |value: Id, key: Id| {
        Dictionary::of([(key, value)])
    });
    class.constructor(
        "initWithDictionary:",
        "dictionaryWithDictionary:",
        |other: Option<Id<Dictionary>>| {
            Dictionary::new(other.map(|other| other.entries()).unwrap_or_default())
        },
    );
    class.constructor(
        "initWithObjects:forKeys:",
        "dictionaryWithObjects:forKeys:",
        |values: Id<Array>, keys: Id<Array>| Dictionary::zipped(values.items(), keys.items()),
    );
    class.constructor(
        "initWithObjects:forKeys:count:",
        "dictionaryWithObjects:forKeys:count:",
        // SAFETY: the caller passes that many of each.
        |values: Objects, keys: Objects, count: usize| unsafe {
            Dictionary::zipped(values.objects(count)?, keys.objects(count)?)
        },
    );
    class.variadic_constructor(
        "initWithObjectsAndKeys:",
        "dictionaryWithObjectsAndKeys:",
        |arguments| {
            // SAFETY: the caller passes objects, and then nil.
            let both = unsafe { objects_until_nil(arguments) }?;
            let [values, keys] =
                [0, 1].map(|first| both.iter().skip(first).step_by(2).cloned().collect());
            Dictionary::zipped(values, keys)
        },
    );
    class.copies(|this: Id<Dictionary>| Id::new(Dictionary::new(this.entries())));
    class.mutable_copies(|this: Id<Dictionary>| {
        Id::new_of(&NSMutableDictionary, Dictionary::new(this.entries()))
    });

    class.methods(&["count", "hash"], |this: &Dictionary| this.lock().len());
    class.methods(
        &["objectForKey:", "objectForKeyedSubscript:", "valueForKey:"],
        |this: &Dictionary, key: Option<Id>| Held(key.and_then(|key| this.get(&key))),
    );
    class.method("allKeys", |this: &Dictionary| {
        Array::of(this.entries().into_keys())
    });
    class.method("allValues", |this: &Dictionary| {
        Array::of(this.entries().into_values())
    });
    class.method(
        "getObjects:andKeys:",
        |this: &Dictionary, values: Out<*mut Object>, keys: Out<*mut Object>| {
            let columns: (Vec<_>, Vec<_>) = this
                .lock()
                .iter()
                .map(|(key, value)| (key.as_ptr(), value.as_ptr()))
                .unzip();
            let wanted = [(keys, columns.0), (values, columns.1)]
                .into_iter()
                .filter(|(out, _)| !out.0.is_null());
            // SAFETY: the caller has room for them.
            wanted
                .into_iter()
                .try_for_each(|(out, column)| unsafe { out.copy_from(&column) })
        },
    );
    class.methods(
        &["isEqual:", "isEqualToDictionary:"],
        |this: &Dictionary, other: Option<Id>| {
            other.is_some_and(|other| {
                other
                    .payload::<Dictionary>()
                    .is_some_and(|other| other.entries() == this.entries())
            })
        },
    );

    define_loop(class, |entries, index| {
        entries.get_index(index).map(|(key, _)| key)
    });
    class.method("keyEnumerator", |this: &Dictionary| {
        enumerator(this.entries().into_keys().collect())
    });
    class.method("objectEnumerator", |this: &Dictionary| {
        enumerator(this.entries().into_values().collect())
    });
    class.method(
        "enumerateKeysAndObjectsUsingBlock:",
        |this: &Dictionary, block: Block<(Id, Id, Out<bool>)>| {
            let mut stops = false;
            for (key, value) in &this.entries() {
                block.call(key.as_ptr(), value.as_ptr(), &raw mut stops);
                if stops {
                    break;
                }
            }
        },
    );
    class.method("description", |this: &Dictionary| {
        let line =
            |(key, value): (Id, Id)| format!("{} = {};", key.description(), value.description());
        listing("{", this.entries().into_iter().map(line), "", "}")
    });
}

fn define_mutations(class: &mut Builder<Dictionary>) {
    class.constructor(
        "initWithCapacity:",
        "dictionaryWithCapacity:",
        |_: usize| Dictionary::default(),
    );
    class.method(
        "setObject:forKey:",
        |this: &Dictionary, value: Id, key: Copied| this.set(Some(value), key),
    );
    class.methods(
        &["setObject:forKeyedSubscript:", "setValue:forKey:"],
        Dictionary::set,
    );
    class.method(
        "addEntriesFromDictionary:",
        |this: &Dictionary, more: Id<Dictionary>| {
            more.entries()
                .into_iter()
                .for_each(|(key, value)| this.set(Some(value), Copied(key)))
        },
    );
    class.method("removeObjectForKey:", |this: &Dictionary, key: Id| {
        this.set(None, Copied(key))
    });
    class.method("removeAllObjects", |this: &Dictionary| {
        drop(this.change(mem::take))
    });
}
