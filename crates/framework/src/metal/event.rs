//! `MTLEvent`, `MTLSharedEvent` and `MTLFence`.

use std::time::Duration;

use super::base::{Base, define_base};
use super::device::Device;
use crate::bridge::{Block, Builder, Held, Id, class, subclass};
use crate::dispatch::Queue;
use crate::report::Result;

pub struct Event {
    base: Base,
    pub native: anymetal::Event,
}

class!(MTLEvent holds Event, define_event);

fn define_event(class: &mut Builder<Event>) {
    class.conforms_to(&[c"MTLEvent"]);
    define_base(class, |it| &it.base);
}

subclass!(MTLSharedEvent: MTLEvent, define_shared_event);

fn define_shared_event(class: &mut Builder<Event>) {
    class.conforms_to(&[c"MTLSharedEvent"]);
    class.method("signaledValue", |this: &Event| this.native.value());
    class.method("setSignaledValue:", |this: &Event, value: u64| {
        this.native.signal(value)
    });
    class.method(
        "waitUntilSignaledValue:timeoutMS:",
        |this: &Event, value: u64, milliseconds: u64| {
            this.native
                .wait_timeout(value, Duration::from_millis(milliseconds))
        },
    );
    class.method("notifyListener:atValue:block:", notify);
}

fn notify(event: Id<Event>, listener: Id<Listener>, value: u64, block: Block<(Id, u64)>) -> Result {
    let native = event.native.clone();
    let call = move || block.call(event.as_ptr(), event.native.value());
    Ok(native.on_reached(value, move || Queue::submit(&listener.0, call))?)
}

pub struct Listener(Id<Queue>);

impl Default for Listener {
    fn default() -> Self {
        Self(Queue::serial())
    }
}

class!(MTLSharedEventListener holds Listener, define_shared_event_listener);

fn define_shared_event_listener(class: &mut Builder<Listener>) {
    class.allocatable();
    class.constructor("initWithDispatchQueue:", "", Listener);
    class.method("dispatchQueue", |this: &Listener| Held(this.0.clone()));
}

/// A queue's commands never overlap here, so a fence has nothing to hold back.
pub struct Fence(Base);

class!(MTLFence holds Fence, define_fence);

fn define_fence(class: &mut Builder<Fence>) {
    class.conforms_to(&[c"MTLFence"]);
    define_base(class, |it| &it.0);
}

pub fn define_makers(class: &mut Builder<Device>) {
    let event = |device: Id<Device>| Event {
        base: Base::new(&device),
        native: device.native.event(),
    };
    class.method("newEvent", move |device: Id<Device>| Id::new(event(device)));
    class.method("newSharedEvent", move |device: Id<Device>| {
        Id::new_of(&MTLSharedEvent, event(device))
    });
    class.method("newFence", |device: Id<Device>| {
        Id::new(Fence(Base::new(&device)))
    });
}
