//! The formats of `stringWithFormat:` and `NSLog`: C's, and `%@`.

use std::ffi::{CString, c_char};
use std::ptr;

use super::Text;
use crate::bridge::{Argument, Id, Pointee};
use crate::report::{Result, refuse};
use crate::runtime::VaList;

impl Pointee for VaList {
    const POINTER: &'static str = if cfg!(target_arch = "aarch64") {
        "{__va_list=^v^v^vii}"
    } else {
        "^{__va_list_tag=II^v^v}"
    };
}

/// The next argument, converted.
///
/// # Safety
///
/// It is nil or an object.
pub unsafe fn next_object<A: Argument<Raw = *mut crate::runtime::Object>>(
    arguments: &mut VaList,
) -> Result<A> {
    // SAFETY: by this function's contract.
    unsafe { A::from_raw(ptr::with_exposed_provenance_mut(arguments.word() as usize)) }
}

/// The arguments up to a nil.
///
/// # Safety
///
/// They are objects, and a nil follows.
pub unsafe fn objects_until_nil(arguments: &mut VaList) -> Result<Vec<Id>> {
    // SAFETY: by this function's contract.
    std::iter::from_fn(|| unsafe { next_object::<Option<Id>>(arguments) }.transpose()).collect()
}

/// # Safety
///
/// The next arguments are a format and what it asks for.
pub unsafe fn format_next(arguments: &mut VaList) -> Result<String> {
    // SAFETY: by this function's contract.
    unsafe { format(&next_object::<Text>(arguments)?, arguments) }
}

/// # Safety
///
/// The arguments are what the pattern asks for.
pub unsafe fn format(pattern: &str, arguments: &mut VaList) -> Result<String> {
    let (mut output, mut rest) = (Vec::new(), pattern);
    while let Some((literal, after)) = rest.split_once('%') {
        output.extend(literal.as_bytes());
        let Some(end) = after.find(|it| !"-+ #0123456789.*'hlqztj".contains(it)) else {
            refuse!("the format {pattern:?} ends within a specifier");
        };
        let conversion = after[end..].chars().next().unwrap_or_default();
        // SAFETY: by this function's contract.
        output.extend(unsafe { convert(&after[..end], conversion, arguments) }?);
        rest = &after[end + conversion.len_utf8()..];
    }
    output.extend(rest.as_bytes());
    Ok(String::from_utf8_lossy(&output).into_owned())
}

/// One specifier, given what lies between its `%` and its letter.
///
/// # Safety
///
/// The next arguments are what it asks for.
unsafe fn convert(modifiers: &str, conversion: char, arguments: &mut VaList) -> Result<Vec<u8>> {
    // SAFETY: by this function's contract, and `snprintf` gets the same types that we did.
    unsafe {
        let mut specifier = "%".to_owned();
        for modifier in modifiers.chars() {
            match modifier {
                '*' => specifier += &(arguments.word() as i32).to_string(),
                _ => specifier.push(modifier),
            }
        }
        // A negative precision counts as none.
        let specifier = specifier.split(".-").next().unwrap_or_default();
        let specifier = CString::new(format!("{specifier}{conversion}")).unwrap_or_default();
        Ok(match conversion {
            '%' => "%".into(),
            '@' => next_object::<Option<Id>>(arguments)?
                .map_or("(null)".into(), |it| it.description().into()),
            'C' => String::from_utf16_lossy(&[arguments.word() as u16]).into(),
            'd' | 'i' | 'u' | 'x' | 'X' | 'o' | 'c' | 's' | 'p' => {
                let value = arguments.word();
                printed(|buffer, size| libc::snprintf(buffer, size, specifier.as_ptr(), value))
            }
            'f' | 'F' | 'e' | 'E' | 'g' | 'G' | 'a' | 'A' => {
                let value = arguments.double();
                printed(|buffer, size| libc::snprintf(buffer, size, specifier.as_ptr(), value))
            }
            _ => {
                refuse!("anymetal does not provide the format specifier `%{modifiers}{conversion}`")
            }
        })
    }
}

/// Calls `print` once for the length, and again for the bytes.
fn printed(print: impl Fn(*mut c_char, usize) -> i32) -> Vec<u8> {
    let mut bytes = vec![0_u8; print(ptr::null_mut(), 0).max(0) as usize + 1];
    print(bytes.as_mut_ptr().cast(), bytes.len());
    bytes.pop();
    bytes
}
