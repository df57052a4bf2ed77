//! `NSString` and `NSMutableString`.

use std::ffi::{CStr, CString, c_char, c_void};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;
use std::sync::Arc;
use std::{fs, ops, ptr};

use super::character_set::CharacterSet;
use super::data::Data;
use super::format::{format, format_next};
use super::range::NOT_FOUND;
use super::text::Contents;
use super::{Array, Error, ErrorOut, Range, Text, Url, path};
use crate::bridge::{Builder, Id, In, Out, class, subclass};
use crate::report::{Result, refuse};
use crate::runtime::VaList;

const ASCII: usize = 1;
const UTF8: usize = 4;
const LATIN1: usize = 5;

class!(NSString holds Contents, define);

fn define(class: &mut Builder<Contents>) {
    class.allocatable();
    define_constructors(class);
    define_conversions(class);
    define_comparisons(class);
    define_derivations(class);
    path::define(class);
}

subclass!(NSMutableString: NSString, define_mutations);

/// `None` if the bytes are not of that encoding.
fn decode(bytes: &[u8], encoding: usize) -> Result<Option<Contents>> {
    let text = match encoding {
        UTF8 => str::from_utf8(bytes).ok().map(str::to_owned),
        // A Mac takes bytes above 127 as Latin-1 when it is asked for ASCII.
        ASCII | LATIN1 => Some(bytes.iter().map(|&byte| char::from(byte)).collect()),
        _ => {
            refuse!("anymetal has ASCII, UTF-8 and Latin-1, but not the string encoding {encoding}")
        }
    };
    Ok(text.map(Contents::from))
}

/// `None` if that encoding cannot hold the text.
fn encode(text: &str, encoding: usize) -> Result<Option<Vec<u8>>> {
    decode(&[], encoding)?;
    Ok(match encoding {
        LATIN1 => text
            .chars()
            .map(|character| u8::try_from(character).ok())
            .collect(),
        _ => (encoding == UTF8 || text.is_ascii()).then(|| text.into()),
    })
}

fn read(path: &Path, encoding: usize, error: ErrorOut) -> Result<Option<Contents>> {
    let Some(bytes) = error.take(fs::read(path).map_err(|cause| Error::of_file(path, &cause)))
    else {
        return Ok(None);
    };
    let text = decode(
        bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes),
        encoding,
    )?;
    Ok(error
        .take(text.ok_or_else(|| Error::of_file(path, &std::io::ErrorKind::InvalidData.into()))))
}

fn define_constructors(class: &mut Builder<Contents>) {
    class.constructor("", "string", Contents::default);
    class.constructor("initWithString:", "stringWithString:", |text: Text| {
        Contents::from(text.to_string())
    });
    class.constructor(
        "initWithUTF8String:",
        "stringWithUTF8String:",
        |text: Box<CStr>| decode(text.to_bytes(), UTF8),
    );
    class.constructor(
        "initWithCString:encoding:",
        "stringWithCString:encoding:",
        |text: Box<CStr>, encoding: usize| decode(text.to_bytes(), encoding),
    );
    class.constructor(
        "initWithCharacters:length:",
        "stringWithCharacters:length:",
        |units: In<u16>, length: usize| {
            // SAFETY: the caller passes that many.
            unsafe { units.values(length) }
                .map(|units| Contents::from(String::from_utf16_lossy(units)))
        },
    );
    class.constructor(
        "initWithBytes:length:encoding:",
        "",
        |bytes: In<c_void>, length: usize, encoding: usize| {
            // SAFETY: the caller passes that many.
            decode(unsafe { bytes.bytes(length) }?, encoding)
        },
    );
    class.constructor(
        "initWithBytesNoCopy:length:encoding:freeWhenDone:",
        "",
        // SAFETY: the caller passes that many, from `malloc` if we are to free them.
        |bytes: Out<c_void>, length: usize, encoding: usize, frees: bool| unsafe {
            let contents = decode(In(bytes.0).bytes(length)?, encoding)?;
            libc::free(if frees && contents.is_some() {
                bytes.0
            } else {
                ptr::null_mut()
            });
            Result::Ok(contents)
        },
    );
    class.constructor(
        "initWithData:encoding:",
        "",
        |data: Id<Data>, encoding: usize| data.read(|bytes| decode(bytes, encoding)),
    );
    class.constructor(
        "initWithContentsOfFile:encoding:error:",
        "stringWithContentsOfFile:encoding:error:",
        |path: Option<Text>, encoding: usize, error: ErrorOut| {
            read(path::or_empty(&path), encoding, error)
        },
    );
    class.constructor(
        "initWithContentsOfURL:encoding:error:",
        "stringWithContentsOfURL:encoding:error:",
        |url: Option<Id<Url>>, encoding: usize, error: ErrorOut| {
            read(Url::or_empty(&url), encoding, error)
        },
    );
    class.variadic_constructor("initWithFormat:", "stringWithFormat:", |arguments| {
        // SAFETY: the caller passes a format, and what it asks for.
        unsafe { format_next(arguments) }.map(Contents::from)
    });
    // SAFETY: as above.
    class.constructor(
        "initWithFormat:arguments:",
        "",
        |pattern: Text, arguments: In<VaList>| unsafe {
            format(&pattern, &mut arguments.values(1)?[0].clone()).map(Contents::from)
        },
    );
    class.copies(|this: Text| this.frozen());
    class.mutable_copies(|this: Text| {
        Id::new_of(&NSMutableString, Contents::from(this.to_string()))
    });
}

fn define_conversions(class: &mut Builder<Contents>) {
    class.method("description", |this: Text| this.frozen());
    class.method("length", |this: Text| this.utf8().utf16_len());
    class.method(
        "characterAtIndex:",
        |this: Text, index: usize| -> Result<u16> {
            Range::new(index, 1).within(this.utf8().utf16_len())?;
            Ok(this.utf8().utf16_at(index).unwrap_or_default())
        },
    );
    class.methods(&["UTF8String", "fileSystemRepresentation"], |this: Text| {
        this.c_string()
    });
    class.method(
        "cStringUsingEncoding:",
        |this: Text, encoding: usize| -> Result<In<c_char>> {
            Ok(match encode(&this, encoding)? {
                Some(bytes) if bytes == this.as_bytes() => this.c_string(),
                Some(bytes) => Data::autoreleased([bytes, vec![0]].concat()),
                None => In(ptr::null()),
            })
        },
    );
    class.method(
        "getCString:maxLength:encoding:",
        |this: Text, buffer: Out<c_char>, capacity: usize, encoding: usize| {
            let bytes = encode(&this, encoding)?.filter(|bytes| bytes.len() < capacity);
            bytes.map_or(Ok(false), |bytes| {
                // SAFETY: the buffer has that capacity.
                unsafe { buffer.copy_from(&[bytes, vec![0]].concat()) }.map(|()| true)
            })
        },
    );
    class.method(
        "lengthOfBytesUsingEncoding:",
        |this: Text, encoding: usize| {
            encode(&this, encoding).map(|bytes| bytes.map_or(0, |bytes| bytes.len()))
        },
    );
    class.method(
        "maximumLengthOfBytesUsingEncoding:",
        |this: Text, _: usize| 3 * this.utf8().utf16_len(),
    );
    class.method("dataUsingEncoding:", |this: Text, encoding: usize| {
        encode(&this, encoding).map(|bytes| bytes.map(|bytes| Id::new(Data::from(bytes))))
    });
    class.method(
        "writeToFile:atomically:encoding:error:",
        |this: Text, path: Text, _: bool, encoding: usize, error: ErrorOut| {
            let bytes = encode(&this, encoding)?.ok_or(std::io::ErrorKind::InvalidData.into());
            let written = bytes.and_then(|bytes| fs::write(&*path, bytes));
            Result::Ok(
                error
                    .take(written.map_err(|cause| Error::of_file(path.as_path(), &cause)))
                    .is_some(),
            )
        },
    );

    // These read as much of a number as there is, as C's functions do.
    let c_string = |text: &str| CString::new(text).unwrap_or_default();
    // SAFETY: the text is a C string.
    let integer =
        move |this: Text| unsafe { libc::strtoll(c_string(&this).as_ptr(), ptr::null_mut(), 10) };
    // SAFETY: as above.
    let real = move |this: Text| unsafe { libc::strtod(c_string(&this).as_ptr(), ptr::null_mut()) };
    class.methods(&["integerValue", "longLongValue"], integer);
    class.method("intValue", move |this: Text| {
        integer(this).clamp(i32::MIN.into(), i32::MAX.into()) as i32
    });
    class.method("doubleValue", real);
    class.method("floatValue", move |this: Text| real(this) as f32);
    class.method("boolValue", move |this: Text| {
        this.trim_start().starts_with(['Y', 'y', 'T', 't']) || integer(this) != 0
    });
}

fn find(text: &Text, part: &str, options: usize) -> Result<Range> {
    const IGNORING_CASE: usize = 1;
    const LITERALLY: usize = 2;
    const BACKWARDS: usize = 4;
    let ignores_case = options & IGNORING_CASE != 0;
    if options & !(IGNORING_CASE | LITERALLY | BACKWARDS) != 0 || ignores_case && !part.is_ascii() {
        refuse!(
            "anymetal searches only forwards or backwards, and ignores only the case of \
             ASCII letters"
        );
    }
    let [whole, part] = [&**text, part].map(|it| {
        if ignores_case {
            it.to_ascii_lowercase()
        } else {
            it.to_owned()
        }
    });
    let found = if options & BACKWARDS == 0 {
        whole.find(&part)
    } else {
        whole.rfind(&part)
    };
    Ok(found
        .filter(|_| !part.is_empty())
        .map_or(Range::new(NOT_FOUND, 0), |start| {
            Range::new(text.utf8().utf16_index(start), part.encode_utf16().count())
        }))
}

fn define_comparisons(class: &mut Builder<Contents>) {
    let order =
        |first: &str, second: &str| first.encode_utf16().cmp(second.encode_utf16()) as isize;
    class.method("hash", |this: Text| {
        BuildHasherDefault::<DefaultHasher>::new().hash_one(&*this)
    });
    class.methods(
        &["isEqual:", "isEqualToString:"],
        |this: Text, other: Option<Id>| {
            other.is_some_and(|other| other.convert::<Text>().is_ok_and(|other| *other == *this))
        },
    );
    class.method("compare:", move |this: Text, other: Text| {
        order(&this, &other)
    });
    class.method("caseInsensitiveCompare:", move |this: Text, other: Text| {
        order(&this.to_lowercase(), &other.to_lowercase())
    });
    // As on a Mac, no string has the empty one in it.
    class.method("hasPrefix:", |this: Text, part: Text| {
        !part.is_empty() && this.starts_with(&*part)
    });
    class.method("hasSuffix:", |this: Text, part: Text| {
        !part.is_empty() && this.ends_with(&*part)
    });
    class.method("containsString:", |this: Text, part: Text| {
        !part.is_empty() && this.contains(&*part)
    });
    class.method("rangeOfString:", |this: Text, part: Text| {
        find(&this, &part, 0)
    });
    class.method(
        "rangeOfString:options:",
        |this: Text, part: Text, options: usize| find(&this, &part, options),
    );
}

fn define_derivations(class: &mut Builder<Contents>) {
    let substring = |this: Text, range: Range| {
        this.utf8()
            .byte_range(range)
            .map(|bytes| this[bytes].to_owned())
    };
    class.method("substringWithRange:", substring);
    class.method("substringToIndex:", move |this: Text, end: usize| {
        substring(this, Range::new(0, end))
    });
    class.method("substringFromIndex:", move |this: Text, start: usize| {
        let length = this.utf8().utf16_len().saturating_sub(start);
        substring(this, Range::new(start, length))
    });
    class.method("lowercaseString", |this: Text| this.to_lowercase());
    class.method("uppercaseString", |this: Text| this.to_uppercase());
    class.method("stringByAppendingString:", |this: Text, suffix: Text| {
        this.to_string() + &suffix
    });
    class.method(
        "stringByAppendingFormat:",
        |this: Text, arguments: &mut VaList| {
            // SAFETY: the caller passes a format, and what it asks for.
            unsafe { format_next(arguments) }.map(|suffix| this.to_string() + &suffix)
        },
    );
    class.method(
        "stringByReplacingOccurrencesOfString:withString:",
        |this: Text, part: Text, replacement: Text| {
            if part.is_empty() {
                this.to_string()
            } else {
                this.replace(&*part, &replacement)
            }
        },
    );
    class.method(
        "stringByTrimmingCharactersInSet:",
        |this: Text, set: Id<CharacterSet>| {
            this.trim_matches(|character| set.contains(character))
                .to_owned()
        },
    );
    class.method(
        "componentsSeparatedByString:",
        |this: Text, separator: Text| match separator.is_empty() {
            true => Array::of_strings([&*this]),
            false => Array::of_strings(this.split(&*separator)),
        },
    );
    class.method(
        "componentsSeparatedByCharactersInSet:",
        |this: Text, set: Id<CharacterSet>| {
            Array::of_strings(this.split(|character| set.contains(character)))
        },
    );
}

fn define_mutations(class: &mut Builder<Contents>) {
    /// Replaces the bytes that `choose` picks.
    fn change(
        this: &Contents,
        text: &str,
        choose: impl FnOnce(&super::text::Utf8) -> Result<ops::Range<usize>>,
    ) -> Result {
        let mut utf8 = this.0.lock();
        let bytes = choose(&utf8)?;
        Arc::make_mut(&mut utf8).replace_range(bytes, text);
        Ok(())
    }
    let append = |this: &Contents, text: &str| change(this, text, |old| Ok(old.len()..old.len()));
    let replace = |this: &Contents, range: Range, text: Text| {
        change(this, &text, |old| old.byte_range(range))
    };
    class.constructor("initWithCapacity:", "stringWithCapacity:", |_: usize| {
        Contents::default()
    });
    class.method("setString:", |this: &Contents, text: Text| {
        change(this, &text, |old| Ok(0..old.len()))
    });
    class.method("appendString:", move |this: &Contents, suffix: Text| {
        append(this, &suffix)
    });
    class.method(
        "appendFormat:",
        move |this: Id<Contents>, arguments: &mut VaList| {
            // SAFETY: the caller passes a format, and what it asks for.
            append(&this, &unsafe { format_next(arguments) }?)
        },
    );
    class.method("replaceCharactersInRange:withString:", replace);
    class.method(
        "insertString:atIndex:",
        move |this: &Contents, text: Text, index: usize| replace(this, Range::new(index, 0), text),
    );
    class.method(
        "deleteCharactersInRange:",
        |this: &Contents, range: Range| change(this, "", |old| old.byte_range(range)),
    );
}
