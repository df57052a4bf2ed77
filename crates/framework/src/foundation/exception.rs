//! `NSException`. Raising one ends the process.

use super::constant_strings;
use super::format::{format_next, next_object};
use crate::bridge::{Builder, Copied, Held, Id, Receiver, class};
use crate::report::{Result, refuse};
use crate::runtime::VaList;

constant_strings! {
    NSGenericException = "NSGenericException",
    NSRangeException = "NSRangeException",
    NSInvalidArgumentException = "NSInvalidArgumentException",
    NSInternalInconsistencyException = "NSInternalInconsistencyException",
}

#[derive(Default)]
pub struct Exception {
    name: Option<Copied>,
    reason: Option<Copied>,
    user_info: Option<Copied>,
}

impl Exception {
    fn text(&self) -> String {
        let parts = [&self.name, &self.reason].into_iter().flatten();
        Vec::from_iter(parts.map(|Copied(part)| part.description())).join(": ")
    }
}

class!(NSException holds Exception, define);

fn define(class: &mut Builder<Exception>) {
    class.allocatable();
    class.constructor(
        "initWithName:reason:userInfo:",
        "exceptionWithName:reason:userInfo:",
        |name: Option<Copied>, reason: Option<Copied>, user_info: Option<Copied>| Exception {
            name,
            reason,
            user_info,
        },
    );
    class.method("name", |this: &Exception| Held(this.name.clone()));
    class.method("reason", |this: &Exception| Held(this.reason.clone()));
    class.method("userInfo", |this: &Exception| Held(this.user_info.clone()));
    class.method("description", Exception::text);
    class.method("raise", |this: &Exception| -> Result {
        refuse!("{}", this.text())
    });
    class.class_method(
        "raise:format:",
        |_: Receiver, arguments: &mut VaList| -> Result {
            // SAFETY: the caller passes a name, a format, and what that asks for.
            let (name, reason) =
                unsafe { (next_object::<Id>(arguments)?, format_next(arguments)?) };
            refuse!("{}: {reason}", name.description())
        },
    );
}
