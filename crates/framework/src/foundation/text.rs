//! The contents of strings, whether they are our instances or a compiler's literals.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::ops::{self, Deref};
use std::path::Path;
use std::sync::Arc;
use std::{ptr, slice};

use super::Range;
use super::string::{NSMutableString, NSString};
use crate::bridge::{Argument, Builder, Id, In, Ownership, Return, class_static};
use crate::locks::Locked;
use crate::report::{Result, refuse};
use crate::runtime::Object;

/// UTF-8 with a zero byte after it, so that it is a C string too.
#[derive(Clone)]
pub struct Utf8 {
    terminated: String,
    is_ascii: bool,
}

/// The payload of a string. Readers share it, and a change copies it only while one does.
#[derive(Default)]
pub struct Contents(pub Locked<Arc<Utf8>>);

/// A string that a method was given, as it was at that moment.
#[derive(Clone)]
pub struct Text {
    object: Id,
    utf8: Arc<Utf8>,
}

/// What clang emits for `@"…"`.
#[repr(C)]
pub struct ConstantString {
    object: Object,
    flags: u32,
    characters: *const u8,
    length: usize,
}

// SAFETY: nothing in it is ever written.
unsafe impl Sync for ConstantString {}

class_static!(
    NSConstantString as "__CFConstantStringClassReference": Some(&NSString),
    |class: &mut Builder<()>| class.immortal()
);

/// Exports strings that programs know by their names.
macro_rules! constant_strings {
    ($($name:ident = $text:literal),* $(,)?) => {$(
        #[unsafe(no_mangle)]
        pub static $name: &$crate::foundation::ConstantString = {
            static STRING: $crate::foundation::ConstantString =
                $crate::foundation::ConstantString::new($text);
            &STRING
        };
    )*};
}
pub(crate) use constant_strings;

impl ConstantString {
    const UTF8: u32 = 0x7C8;
    const UTF16: u32 = 0x7D0;

    pub const fn new(text: &'static str) -> Self {
        Self {
            object: Object::new(&NSConstantString),
            flags: Self::UTF8,
            characters: text.as_ptr(),
            length: text.len(),
        }
    }

    pub fn id(&'static self) -> Id {
        Id::retain(&self.object)
    }

    /// It is converted once and kept, since programs keep a literal's `UTF8String` for ever.
    fn contents(&self) -> Arc<Utf8> {
        static CONVERTED: Locked<BTreeMap<(usize, usize), Arc<Utf8>>> =
            Locked::new(BTreeMap::new());
        // SAFETY: a literal has that many characters of the width that its flags say.
        let convert = || unsafe {
            match self.flags {
                Self::UTF16 => String::from_utf16_lossy(slice::from_raw_parts(
                    self.characters.cast(),
                    self.length,
                )),
                _ => String::from_utf8_lossy(slice::from_raw_parts(self.characters, self.length))
                    .into_owned(),
            }
        };
        let key = (self.characters.addr(), self.length);
        Arc::clone(
            CONVERTED
                .lock()
                .entry(key)
                .or_insert_with(|| Arc::new(convert().into())),
        )
    }
}

impl From<String> for Utf8 {
    fn from(text: String) -> Self {
        Self {
            is_ascii: text.is_ascii(),
            terminated: text + "\0",
        }
    }
}

impl Default for Utf8 {
    fn default() -> Self {
        String::new().into()
    }
}

impl Deref for Utf8 {
    type Target = str;

    fn deref(&self) -> &str {
        &self.terminated[..self.terminated.len() - 1]
    }
}

impl Utf8 {
    pub fn utf16_len(&self) -> usize {
        self.utf16_index(self.len())
    }

    pub fn utf16_index(&self, byte: usize) -> usize {
        if self.is_ascii {
            byte
        } else {
            self[..byte].encode_utf16().count()
        }
    }

    pub fn utf16_at(&self, index: usize) -> Option<u16> {
        match self.is_ascii {
            true => self.as_bytes().get(index).map(|&byte| byte.into()),
            false => self.encode_utf16().nth(index),
        }
    }

    /// The bytes of a range of UTF-16 units.
    pub fn byte_range(&self, range: Range) -> Result<ops::Range<usize>> {
        let units = range.within(self.utf16_len())?;
        if self.is_ascii {
            return Ok(units);
        }
        let [start, end] = [units.start, units.end].map(|unit| {
            let mut passed = 0;
            let mut starts = self.terminated.char_indices();
            starts.find(|(_, it)| {
                passed += it.len_utf16();
                passed - it.len_utf16() == unit
            })
        });
        match start.zip(end) {
            Some(((start, _), (end, _))) => Ok(start..end),
            None => refuse!("the range splits a character that takes two UTF-16 units"),
        }
    }

    pub fn replace_range(&mut self, bytes: ops::Range<usize>, text: &str) {
        self.terminated.replace_range(bytes, text);
        self.is_ascii &= text.is_ascii();
    }
}

impl From<String> for Contents {
    fn from(text: String) -> Self {
        Self(Locked::new(Arc::new(text.into())))
    }
}

impl Text {
    pub fn new(text: impl Into<String>) -> Self {
        let contents = Contents::from(text.into());
        Self {
            utf8: contents.0.get(),
            object: Id::new(contents).any(),
        }
    }

    pub fn utf8(&self) -> &Utf8 {
        &self.utf8
    }

    pub fn as_path(&self) -> &Path {
        Path::new(&**self)
    }

    /// A string that will not change: this one, or else a copy.
    pub fn frozen(&self) -> Id {
        match self.object.class().is_subclass_of(&NSMutableString) {
            true => Id::new(Contents(Locked::new(Arc::clone(&self.utf8)))).any(),
            false => self.object.clone(),
        }
    }

    /// Its bytes, which last as long as it does or, if it can change, as the autorelease pool.
    pub fn c_string(&self) -> In<c_char> {
        let frozen = self.frozen();
        if frozen.as_ptr() != self.object.as_ptr() {
            frozen.autorelease();
        }
        In(self.utf8.terminated.as_ptr().cast())
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.utf8
    }
}

impl Argument for Text {
    type Raw = *mut Object;
    const ENCODING: &'static str = "@";

    unsafe fn from_raw(raw: *mut Object) -> Result<Self> {
        // SAFETY: by the caller's promise it is nil or an object, and its class tells a literal.
        unsafe {
            let (object, utf8) = match raw
                .as_ref()
                .filter(|it| ptr::eq(it.class(), &NSConstantString))
            {
                Some(literal) => (
                    Id::retain(literal),
                    (*raw.cast::<ConstantString>()).contents(),
                ),
                None => {
                    Id::<Contents>::from_raw(raw).map(|string| (string.any(), string.0.get()))?
                }
            };
            Ok(Self { object, utf8 })
        }
    }
}

impl Return for Text {
    type Raw = *mut Object;
    const ENCODING: &'static str = "@";

    fn into_raw(self, ownership: Ownership) -> Result<*mut Object> {
        Return::into_raw(self.object, ownership)
    }
}

impl Return for String {
    type Raw = *mut Object;
    const ENCODING: &'static str = "@";

    fn into_raw(self, ownership: Ownership) -> Result<*mut Object> {
        Return::into_raw(Id::new(Contents::from(self)), ownership)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __CFStringMakeConstantString(text: *const c_char) -> *mut Object {
    static MADE: Locked<BTreeMap<String, Id<Contents>>> = Locked::new(BTreeMap::new());
    // SAFETY: by the caller's promise, it is a C string.
    let text = unsafe { CStr::from_ptr(text) }
        .to_string_lossy()
        .into_owned();
    MADE.lock()
        .entry(text)
        .or_insert_with_key(|text| Id::immortal(text.clone().into()))
        .as_ptr()
}
