//! `MTLLogState`, which takes the messages of `os_log`. Without one they go to the standard error.

use anymetal::mtl::LogMessage;

use super::device::Device;
use crate::bridge::{Block, Builder, Id, class};
use crate::foundation::{Error, ErrorOut, Text, constant_strings};
use crate::locks::Locked;
use crate::runtime::pool::with_pool;

constant_strings!(MTLLogStateErrorDomain = "MTLLogStateErrorDomain");

const LEAST_SIZE: isize = 1 << 10;
const MOST_SIZE: isize = 1 << 30;

#[derive(Clone)]
pub struct LogStateDescriptor {
    level: isize,
    /// It is only checked, since each dispatch has a log of its own.
    buffer_size: isize,
}

impl Default for LogStateDescriptor {
    fn default() -> Self {
        Self {
            level: 0,
            buffer_size: LEAST_SIZE,
        }
    }
}

class!(MTLLogStateDescriptor holds Locked<LogStateDescriptor>, define_log_state_descriptor);

fn define_log_state_descriptor(class: &mut Builder<Locked<LogStateDescriptor>>) {
    class.descriptor();
    class.since(15);
    class.property("level", |it| &mut it.level);
    class.property("bufferSize", |it| &mut it.buffer_size);
}

type Handler = Block<(Option<Id>, Option<Id>, isize, Id)>;

pub struct LogState {
    least_level: isize,
    handlers: Locked<Vec<Handler>>,
}

impl LogState {
    pub fn receive(&self, message: &LogMessage) {
        let (level, text) = (
            message.level as isize,
            String::from_utf8_lossy(&message.text),
        );
        let [subsystem, category, text] =
            [&*message.subsystem, &*message.category, &*text].map(|it| Text::new(it).frozen());
        for handler in self
            .handlers
            .get()
            .iter()
            .filter(|_| level >= self.least_level)
        {
            with_pool(|| handler.call(subsystem.as_ptr(), category.as_ptr(), level, text.as_ptr()));
        }
    }
}

class!(MTLLogState holds LogState, define_log_state);

fn define_log_state(class: &mut Builder<LogState>) {
    class.conforms_to(&[c"MTLLogState"]);
    class.since(15);
    class.method("addLogHandler:", |this: &LogState, handler: Handler| {
        this.handlers.lock().push(handler)
    });
}

pub fn define_makers(class: &mut Builder<Device>) {
    const INVALID_SIZE: isize = 1;
    class.since(15);
    class.method(
        "newLogStateWithDescriptor:error:",
        |_: &Device, descriptor: Id<Locked<LogStateDescriptor>>, error: ErrorOut| {
            let LogStateDescriptor { level, buffer_size } = descriptor.get();
            error.take(match buffer_size {
                LEAST_SIZE..=MOST_SIZE => Ok(Id::new(LogState {
                    least_level: level,
                    handlers: Locked::default(),
                })),
                _ => Err(Error::new(
                    MTLLogStateErrorDomain,
                    INVALID_SIZE,
                    "a log's buffer must have from 1 KiB to 1 GiB",
                )),
            })
        },
    );
}
