//! `MTLCaptureManager`. Captures are for Xcode, so it answers as a Mac does where they are off.

use super::base::{Base, define_base};
use super::device::Device;
use super::queue::CommandQueue;
use crate::bridge::{Builder, Copied, Held, Id, Instance, Receiver, class};
use crate::foundation::{Error, ErrorOut, constant_strings};
use crate::locks::Locked;

constant_strings!(MTLCaptureErrorDomain = "MTLCaptureError");

#[derive(Clone)]
pub struct CaptureDescriptor {
    object: Option<Id>,
    destination: isize,
    url: Option<Copied>,
}

impl Default for CaptureDescriptor {
    fn default() -> Self {
        const DEVELOPER_TOOLS: isize = 1;
        Self {
            object: None,
            destination: DEVELOPER_TOOLS,
            url: None,
        }
    }
}

class!(MTLCaptureDescriptor holds Locked<CaptureDescriptor>, define_capture_descriptor);

fn define_capture_descriptor(class: &mut Builder<Locked<CaptureDescriptor>>) {
    class.descriptor();
    class.property("captureObject", |it| &mut it.object);
    class.property("destination", |it| &mut it.destination);
    class.property("outputURL", |it| &mut it.url);
}

pub struct CaptureScope(Base, Option<Id<CommandQueue>>);

class!(MTLCaptureScope holds CaptureScope, define_capture_scope);

fn define_capture_scope(class: &mut Builder<CaptureScope>) {
    class.conforms_to(&[c"MTLCaptureScope"]);
    define_base(class, |it| &it.0);
    class.method("commandQueue", |this: &CaptureScope| Held(this.1.clone()));
    class.methods(&["beginScope", "endScope"], |_: &CaptureScope| ());
}

#[derive(Clone, Default)]
pub struct CaptureManager(Option<Id<CaptureScope>>);

class!(MTLCaptureManager holds Locked<CaptureManager>, define_manager);

fn define_manager(class: &mut Builder<Locked<CaptureManager>>) {
    const NOT_SUPPORTED: isize = 1;
    static SHARED: Instance<Locked<CaptureManager>> =
        Instance::immortal(&MTLCaptureManager, Locked::new(CaptureManager(None)));
    class.class_method("sharedCaptureManager", |_: Receiver| Held(SHARED.id()));
    class.property("defaultCaptureScope", |it| &mut it.0);
    class.method(
        "newCaptureScopeWithDevice:",
        |_: Receiver, device: Id<Device>| Id::new(CaptureScope(Base::new(&device), None)),
    );
    class.method(
        "newCaptureScopeWithCommandQueue:",
        |_: Receiver, queue: Id<CommandQueue>| {
            Id::new(CaptureScope(Base::new(&queue.base.device), Some(queue)))
        },
    );
    class.method("isCapturing", |_: Receiver| false);
    class.method("supportsDestination:", |_: Receiver, _: isize| false);
    class.method(
        "startCaptureWithDescriptor:error:",
        |_: Receiver, _: Id<Locked<CaptureDescriptor>>, error: ErrorOut| {
            error.set(Error::new(
                MTLCaptureErrorDomain,
                NOT_SUPPORTED,
                "anymetal cannot capture; use `anymetal sdk --profile`",
            ));
            false
        },
    );
    class.method("stopCapture", |_: Receiver| ());
}
