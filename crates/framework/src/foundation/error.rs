//! `NSError`, and the parameter through which methods return one.

use std::io;
use std::path::Path;

use super::{ConstantString, Dictionary, Text, constant_strings};
use crate::bridge::{Argument, Builder, Copied, Held, Id, Out, class};
use crate::report::Result;
use crate::runtime::Object;

constant_strings! {
    NSCocoaErrorDomain = "NSCocoaErrorDomain",
    NSPOSIXErrorDomain = "NSPOSIXErrorDomain",
    NSLocalizedDescriptionKey = "NSLocalizedDescription",
    NSLocalizedFailureReasonErrorKey = "NSLocalizedFailureReason",
    NSLocalizedRecoverySuggestionErrorKey = "NSLocalizedRecoverySuggestion",
    NSLocalizedRecoveryOptionsErrorKey = "NSLocalizedRecoveryOptions",
    NSUnderlyingErrorKey = "NSUnderlyingError",
}

pub struct Error {
    domain: Id,
    code: isize,
    user_info: Id<Dictionary>,
}

impl Default for Error {
    fn default() -> Self {
        Self::with(NSCocoaErrorDomain.id(), 0, None)
    }
}

impl Error {
    pub fn new(
        domain: &'static ConstantString,
        code: isize,
        description: impl ToString,
    ) -> Id<Self> {
        let entry = (
            NSLocalizedDescriptionKey.id(),
            Text::new(description.to_string()).frozen(),
        );
        Id::new(Self::with(domain.id(), code, Some(Dictionary::of([entry]))))
    }

    pub fn of_file(path: &Path, cause: &io::Error) -> Id<Self> {
        // Cocoa's codes for reading.
        let code = match cause.kind() {
            io::ErrorKind::PermissionDenied => 257,
            io::ErrorKind::NotFound => 260,
            io::ErrorKind::InvalidData => 261,
            _ => 256,
        };
        Self::new(
            NSCocoaErrorDomain,
            code,
            format_args!("cannot use the file {}: {cause}", path.display()),
        )
    }

    fn with(domain: Id, code: isize, user_info: Option<Dictionary>) -> Self {
        Self {
            domain,
            code,
            user_info: Id::new(user_info.unwrap_or_default()),
        }
    }

    fn get(&self, key: &'static ConstantString) -> Option<Id> {
        self.user_info.get(&key.id())
    }

    pub fn text(&self) -> String {
        let unknown = || {
            format!(
                "The operation failed with error {} of {}.",
                self.code,
                self.domain.description()
            )
        };
        self.get(NSLocalizedDescriptionKey)
            .map_or_else(unknown, |text| text.description())
    }
}

/// An `NSError **`. It is set to nil first, since programs read it without having initialised it.
pub struct ErrorOut(Out<*mut Object>);

impl ErrorOut {
    pub fn set(&self, error: Id<Error>) {
        self.0.set_object(|| Some(error));
    }

    pub fn take<T>(&self, outcome: std::result::Result<T, Id<Error>>) -> Option<T> {
        outcome.map_err(|error| self.set(error)).ok()
    }
}

impl Argument for ErrorOut {
    type Raw = *mut *mut Object;
    const ENCODING: &'static str = "^@";

    unsafe fn from_raw(raw: Self::Raw) -> Result<Self> {
        Out(raw).set(std::ptr::null_mut);
        Ok(Self(Out(raw)))
    }
}

class!(NSError holds Error, define);

fn define(class: &mut Builder<Error>) {
    class.allocatable();
    class.copies(|this: Id| this);
    class.constructor(
        "initWithDomain:code:userInfo:",
        "errorWithDomain:code:userInfo:",
        |domain: Copied, code: isize, user_info: Option<Id<Dictionary>>| {
            Error::with(
                domain.0,
                code,
                user_info.map(|info| Dictionary::new(info.entries())),
            )
        },
    );
    class.method("domain", |this: &Error| Held(this.domain.clone()));
    class.method("code", |this: &Error| this.code);
    class.method("userInfo", |this: &Error| Held(this.user_info.clone()));
    class.method("localizedDescription", Error::text);
    class.method("localizedFailureReason", |this: &Error| {
        Held(this.get(NSLocalizedFailureReasonErrorKey))
    });
    class.method("localizedRecoverySuggestion", |this: &Error| {
        Held(this.get(NSLocalizedRecoverySuggestionErrorKey))
    });
    class.method("localizedRecoveryOptions", |this: &Error| {
        Held(this.get(NSLocalizedRecoveryOptionsErrorKey))
    });
    class.method("description", |this: &Error| {
        format!(
            "Error Domain={} Code={} \"{}\"",
            this.domain.description(),
            this.code,
            this.text()
        )
    });
}
