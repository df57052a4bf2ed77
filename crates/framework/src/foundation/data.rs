//! `NSData` and `NSMutableData`.

use std::ffi::{c_char, c_void};
use std::path::Path;
use std::{fs, slice};

use super::{Error, ErrorOut, Range, Text, Url, path};
use crate::bridge::{Builder, Id, In, Out, class, subclass};
use crate::locks::Locked;
use crate::report::Result;

pub struct Data(Locked<Bytes>);

enum Bytes {
    Own(Vec<u8>),
    /// The program's, which `bytes` must return as they are.
    Borrowed {
        start: *mut u8,
        length: usize,
        frees: bool,
    },
}

// SAFETY: by the caller's promise, borrowed bytes outlive the object, on any thread.
unsafe impl Send for Bytes {}

impl Drop for Bytes {
    fn drop(&mut self) {
        if let Self::Borrowed {
            start, frees: true, ..
        } = *self
        {
            // SAFETY: by the caller's promise, they are from `malloc` and now ours.
            unsafe { libc::free(start.cast()) }
        }
    }
}

impl Bytes {
    fn as_slice(&self) -> &[u8] {
        match *self {
            Self::Own(ref bytes) => bytes,
            Self::Borrowed { length: 0, .. } => &[],
            // SAFETY: by the caller's promise, they outlive the object.
            Self::Borrowed { start, length, .. } => unsafe { slice::from_raw_parts(start, length) },
        }
    }
}

impl From<Vec<u8>> for Data {
    fn from(bytes: Vec<u8>) -> Self {
        Self(Locked::new(Bytes::Own(bytes)))
    }
}

impl Default for Data {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl Data {
    pub fn read<R>(&self, read: impl FnOnce(&[u8]) -> R) -> R {
        read(self.0.lock().as_slice())
    }

    /// Bytes that last as long as the autorelease pool.
    pub fn autoreleased(bytes: Vec<u8>) -> In<c_char> {
        let start = bytes.as_ptr().cast();
        Id::new(Self::from(bytes)).autorelease();
        In(start)
    }

    pub fn of_file(path: &Path) -> std::result::Result<Self, Id<Error>> {
        fs::read(path)
            .map(Self::from)
            .map_err(|cause| Error::of_file(path, &cause))
    }

    fn to_vec(&self) -> Vec<u8> {
        self.read(<[u8]>::to_vec)
    }

    fn resize(&self, change: impl FnOnce(&mut Vec<u8>)) {
        let mut bytes = self.0.lock();
        let mut own = match &mut *bytes {
            Bytes::Own(own) => std::mem::take(own),
            borrowed => borrowed.as_slice().to_vec(),
        };
        change(&mut own);
        *bytes = Bytes::Own(own);
    }
}

class!(NSData holds Data, define);
subclass!(NSMutableData: NSData, define_mutations);

fn define(class: &mut Builder<Data>) {
    let borrow = |start: Out<c_void>, length: usize, frees: bool| {
        Data(Locked::new(Bytes::Borrowed {
            start: start.0.cast(),
            length,
            frees,
        }))
    };
    class.allocatable();
    class.constructor("", "data", Data::default);
    // SAFETY: the caller passes that many.
    class.constructor(
        "initWithBytes:length:",
        "dataWithBytes:length:",
        |bytes: In<c_void>, length: usize| unsafe {
            bytes.bytes(length).map(|bytes| Data::from(bytes.to_vec()))
        },
    );
    class.constructor(
        "initWithBytesNoCopy:length:freeWhenDone:",
        "dataWithBytesNoCopy:length:freeWhenDone:",
        borrow,
    );
    class.constructor(
        "initWithBytesNoCopy:length:",
        "dataWithBytesNoCopy:length:",
        move |start: Out<c_void>, length: usize| borrow(start, length, true),
    );
    class.constructor("initWithData:", "dataWithData:", |other: Id<Data>| {
        Data::from(other.to_vec())
    });
    class.constructor(
        "initWithContentsOfFile:",
        "dataWithContentsOfFile:",
        |file: Option<Text>| Data::of_file(path::or_empty(&file)).ok(),
    );
    class.constructor(
        "initWithContentsOfURL:",
        "dataWithContentsOfURL:",
        |url: Option<Id<Url>>| Data::of_file(Url::or_empty(&url)).ok(),
    );
    class.constructor(
        "initWithContentsOfFile:options:error:",
        "dataWithContentsOfFile:options:error:",
        |file: Option<Text>, _: usize, error: ErrorOut| {
            error.take(Data::of_file(path::or_empty(&file)))
        },
    );
    class.copies(|this: Id<Data>| Id::new(Data::from(this.to_vec())));
    class.mutable_copies(|this: Id<Data>| Id::new_of(&NSMutableData, Data::from(this.to_vec())));

    let get = |this: &Data, buffer: Out<c_void>, range: Range| {
        // SAFETY: the caller has room for them.
        this.read(|bytes| unsafe { buffer.copy_from(&bytes[range.within(bytes.len())?]) })
    };
    class.methods(&["length", "hash"], |this: &Data| this.read(<[u8]>::len));
    class.method("bytes", |this: &Data| {
        In::<c_void>(this.read(<[u8]>::as_ptr).cast())
    });
    // metal-cpp sends this to any data.
    class.method("mutableBytes", |this: &Data| {
        Out::<c_void>(this.read(<[u8]>::as_ptr).cast_mut().cast())
    });
    class.method("getBytes:range:", get);
    class.method(
        "getBytes:length:",
        move |this: &Data, buffer: Out<c_void>, length: usize| {
            get(
                this,
                buffer,
                Range::new(0, length.min(this.read(<[u8]>::len))),
            )
        },
    );
    class.method("subdataWithRange:", |this: &Data, range: Range| {
        this.read(|bytes| {
            range
                .within(bytes.len())
                .map(|range| Id::new(Data::from(bytes[range].to_vec())))
        })
    });
    class.methods(
        &["isEqual:", "isEqualToData:"],
        |this: &Data, other: Option<Id>| {
            let other = other.and_then(|other| other.payload().map(Data::to_vec));
            other.is_some_and(|other| this.read(|bytes| bytes == other))
        },
    );
    class.method(
        "writeToFile:atomically:",
        |this: &Data, file: Text, _: bool| this.read(|bytes| fs::write(&*file, bytes).is_ok()),
    );
}

fn define_mutations(class: &mut Builder<Data>) {
    class.constructor("initWithCapacity:", "dataWithCapacity:", |_: usize| {
        Data::default()
    });
    class.constructor("initWithLength:", "dataWithLength:", |length: usize| {
        Data::from(vec![0; length])
    });
    class.method("setLength:", |this: &Data, length: usize| {
        this.resize(|bytes| bytes.resize(length, 0))
    });
    class.method(
        "appendBytes:length:",
        |this: &Data, more: In<c_void>, length: usize| -> Result {
            // SAFETY: the caller passes that many. They are copied first, since they may be our
            // own.
            let more = unsafe { more.bytes(length) }?.to_vec();
            this.resize(|bytes| bytes.extend(more));
            Ok(())
        },
    );
    class.method("appendData:", |this: &Data, more: Id<Data>| {
        let more = more.to_vec();
        this.resize(|bytes| bytes.extend(more))
    });
}
