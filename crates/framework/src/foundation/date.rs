//! `NSDate`, and sleeping.

use std::thread;
use std::time::{Duration, SystemTime};

use super::NSObject;
use crate::bridge::{Builder, Id, Receiver, class, subclass};
use crate::system;

/// The seconds from 1970 to 2001, from which Cocoa counts.
const REFERENCE_DATE: f64 = 978_307_200.0;

/// Seconds since the reference date.
pub struct Date(f64);

impl Default for Date {
    fn default() -> Self {
        Self(CFAbsoluteTimeGetCurrent())
    }
}

impl Date {
    pub fn time_left(&self) -> Duration {
        duration(self.0 - CFAbsoluteTimeGetCurrent())
    }
}

fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds.max(0.0)).unwrap_or(Duration::MAX)
}

#[unsafe(no_mangle)]
extern "C" fn CFAbsoluteTimeGetCurrent() -> f64 {
    SystemTime::UNIX_EPOCH
        .elapsed()
        .unwrap_or_default()
        .as_secs_f64()
        - REFERENCE_DATE
}

class!(NSDate holds Date, define);

fn define(class: &mut Builder<Date>) {
    const TWO_THOUSAND_YEARS: f64 = 63_113_904_000.0;
    class.allocatable();
    class.copies(|this: Id| this);
    class.constructor("", "date", Date::default);
    class.constructor("", "now", Date::default);
    class.constructor("", "distantFuture", || Date(TWO_THOUSAND_YEARS));
    class.constructor(
        "initWithTimeIntervalSinceNow:",
        "dateWithTimeIntervalSinceNow:",
        |seconds: f64| Date(Date::default().0 + seconds),
    );
    class.class_method("timeIntervalSinceReferenceDate", |_: Receiver| {
        Date::default().0
    });
    class.method("timeIntervalSinceReferenceDate", |this: &Date| this.0);
    class.method("timeIntervalSince1970", |this: &Date| {
        this.0 + REFERENCE_DATE
    });
    class.method("timeIntervalSinceNow", |this: &Date| {
        this.0 - Date::default().0
    });
    class.method(
        "timeIntervalSinceDate:",
        |this: &Date, earlier: Id<Date>| this.0 - earlier.0,
    );
    class.method("isEqual:", |this: &Date, other: Option<Id>| {
        other.is_some_and(|other| {
            other
                .payload::<Date>()
                .is_some_and(|other| other.0 == this.0)
        })
    });
    class.method("hash", |this: &Date| this.0 as u64);
}

subclass!(NSThread: NSObject, define_thread);

fn define_thread(class: &mut Builder<()>) {
    class.class_method("isMainThread", |_: Receiver| system::is_main_thread());
    class.class_method("sleepForTimeInterval:", |_: Receiver, seconds: f64| {
        thread::sleep(duration(seconds))
    });
}
