//! `NSProcessInfo`.

use std::env;

use super::{Array, Dictionary, Text, path};
use crate::bridge::{Builder, Held, Id, Instance, Receiver, by_value, class};
use crate::{settings, system};

pub struct ProcessInfo;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
#[repr(C)]
pub struct Version(isize, isize, isize);

by_value!(Version => "{?=qqq}");

class!(NSProcessInfo holds ProcessInfo, define);

fn define(class: &mut Builder<ProcessInfo>) {
    static ONLY: Instance<ProcessInfo> = Instance::immortal(&NSProcessInfo, ProcessInfo);
    let text = |text: std::ffi::OsString| path::text(text.as_ref());
    let version = || Version(settings::macos() as isize, 0, 0);
    class.class_method("processInfo", |_: Receiver| Held(ONLY.id()));
    class.method("arguments", move |_: Receiver| {
        Array::of_strings(env::args_os().map(text))
    });
    class.method("environment", move |_: Receiver| {
        let string = |value| Text::new(text(value)).frozen();
        Id::new(Dictionary::of(
            env::vars_os().map(|(name, value)| (string(name), string(value))),
        ))
    });
    class.method("processName", move |_: Receiver| {
        path::last_component(&text(env::args_os().next().unwrap_or_default()))
    });
    class.method("processIdentifier", |_: Receiver| std::process::id() as i32);
    class.methods(
        &["processorCount", "activeProcessorCount"],
        |_: Receiver| system::processors(),
    );
    class.method("physicalMemory", |_: Receiver| system::physical_memory());
    class.method("systemUptime", |_: Receiver| system::uptime().as_secs_f64());
    class.method("operatingSystemVersion", move |_: Receiver| version());
    class.method("operatingSystemVersionString", |_: Receiver| {
        format!("Version {}.0 (anymetal)", settings::macos())
    });
    class.method(
        "isOperatingSystemAtLeastVersion:",
        move |_: Receiver, least: Version| version() >= least,
    );
}
