//! `printf` formats, with Metal's `%v4hlf` for vectors.
//!
//! Each value carries its type, so it is printed correctly even if the conversion specifier is for
//! another.

use std::ffi::{CString, c_int};

/// The largest width and precision: the longest message that Metal prints.
const MAX_WIDTH: usize = 1024;

/// A scalar, or one component of a vector.
#[derive(Clone, Copy)]
pub(super) enum Number {
    /// The bits are extended from `size` bytes.
    Integer {
        bits: u64,
        size: u8,
        is_signed: bool,
    },
    Real(f32),
}

/// What follows a `%`.
struct Conversion<'a> {
    flags: &'a [u8],
    /// Negative to align left.
    width: c_int,
    /// Negative if there is none.
    precision: c_int,
    is_vector: bool,
    modifier: &'a [u8],
    letter: u8,
}

type Values<'a> = std::slice::Iter<'a, Vec<Number>>;

/// A conversion that is unknown, or has no value, stays as it is written.
pub(super) fn format(mut text: &[u8], values: &[Vec<Number>]) -> Vec<u8> {
    let (mut out, mut values) = (Vec::new(), values.iter());
    while let Some(&byte) = text.split_off_first() {
        let mut rest = text;
        if byte == b'%' && take(&mut rest, b'%') {
            text = rest;
        } else if byte == b'%'
            && let Some(conversion) = Conversion::parse(&mut rest, &mut values)
            && let Some(value) = values.next()
        {
            let components: Vec<_> = value.iter().map(|&one| conversion.show(one)).collect();
            out.extend(components.join(&b','));
            text = rest;
            continue;
        }
        out.push(byte);
    }
    out
}

fn take(text: &mut &[u8], byte: u8) -> bool {
    text.strip_prefix(&[byte])
        .map(|rest| *text = rest)
        .is_some()
}

fn take_while<'a>(text: &mut &'a [u8], test: impl Fn(&u8) -> bool) -> &'a [u8] {
    let taken;
    (taken, *text) = text.split_at(text.iter().take_while(|byte| test(byte)).count());
    taken
}

/// A width or a precision: digits, or a `*` for the next value.
fn amount(text: &mut &[u8], values: &mut Values) -> Option<c_int> {
    let amount = if take(text, b'*') {
        let &Number::Integer { bits, .. } = values.next()?.first()? else {
            return None;
        };
        bits as i64
    } else {
        let digits = take_while(text, u8::is_ascii_digit).iter();
        digits.fold(0_i64, |sum, digit| {
            (sum * 10 + i64::from(digit - b'0')).min(MAX_WIDTH as i64)
        })
    };
    Some(amount.clamp(-(MAX_WIDTH as i64), MAX_WIDTH as i64) as c_int)
}

impl<'a> Conversion<'a> {
    fn parse(text: &mut &'a [u8], values: &mut Values) -> Option<Self> {
        // Apple's logs take notes such as `{public}` here.
        if take(text, b'{') {
            take_while(text, |&byte| byte != b'}');
            take(text, b'}');
        }
        let flags = take_while(text, |byte| b"-+ #0".contains(byte));
        let width = amount(text, values)?;
        let precision = if take(text, b'.') {
            amount(text, values)?
        } else {
            -1
        };
        let is_vector = take(text, b'v');
        take_while(text, |byte| is_vector && byte.is_ascii_digit());
        let modifier = take_while(text, |byte| b"hljzt".contains(byte));
        let letter = *text.split_off_first()?;
        b"diouxXcpfFeEgGaA".contains(&letter).then_some(Self {
            flags,
            width,
            precision,
            is_vector,
            modifier,
            letter,
        })
    }

    fn show(&self, number: Number) -> Vec<u8> {
        let wants_real = b"fFeEgGaA".contains(&self.letter);
        let (bits, size, is_signed) = match number {
            Number::Real(real) if wants_real => return self.real(self.letter, real.into()),
            Number::Real(real) => return self.real(b'g', real.into()),
            Number::Integer {
                bits,
                size,
                is_signed,
            } => (bits, size, is_signed),
        };
        // As in C, a short scalar is promoted to int unless the modifier narrows it again.
        let unused = 64
            - 8 * match self.modifier {
                b"hh" => 1,
                b"h" => 2,
                _ if self.is_vector => size,
                _ => size.max(4),
            };
        match self.letter {
            _ if wants_real && is_signed => self.real(self.letter, bits as i64 as f64),
            _ if wants_real => self.real(self.letter, bits as f64),
            b'c' => self.padded(&[bits as u8]),
            b'p' => self.padded(format!("{bits:#x}").as_bytes()),
            b'd' | b'i' => self.integer(b'd', ((bits << unused) as i64 >> unused) as u64),
            letter => self.integer(letter, bits << unused >> unused),
        }
    }

    fn padded(&self, text: &[u8]) -> Vec<u8> {
        let padding = b" ".repeat((self.width.unsigned_abs() as usize).saturating_sub(text.len()));
        if self.width < 0 || self.flags.contains(&b'-') {
            [text, &padding].concat()
        } else {
            [&padding, text].concat()
        }
    }

    fn integer(&self, letter: u8, bits: u64) -> Vec<u8> {
        // SAFETY: the format takes a width, a precision and a `long long`.
        self.print(&[b'l', b'l', letter], |out, format| unsafe {
            libc::snprintf(
                out.as_mut_ptr().cast(),
                out.len(),
                format.as_ptr(),
                self.width,
                self.precision,
                bits,
            )
        })
    }

    fn real(&self, letter: u8, real: f64) -> Vec<u8> {
        // SAFETY: the format takes a width, a precision and a `double`.
        self.print(&[letter], |out, format| unsafe {
            libc::snprintf(
                out.as_mut_ptr().cast(),
                out.len(),
                format.as_ptr(),
                self.width,
                self.precision,
                real,
            )
        })
    }

    /// Only the flags, which are all known ones, reach C from the kernel's own format.
    fn print(&self, ending: &[u8], call: impl FnOnce(&mut [u8], &CString) -> c_int) -> Vec<u8> {
        let format = CString::new([b"%", self.flags, b"*.*", ending].concat()).unwrap_or_default();
        let mut out = vec![0; 2 * MAX_WIDTH];
        let length = call(&mut out, &format);
        out.truncate(length.max(0) as usize);
        out
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(text: &str, values: &[Vec<Number>]) -> String {
        String::from_utf8(format(text.as_bytes(), values)).unwrap()
    }

    fn int(value: i64) -> Vec<Number> {
        let (bits, size, is_signed) = (value as u64, 4, true);
        vec![Number::Integer {
            bits,
            size,
            is_signed,
        }]
    }

    #[test]
    fn what_cannot_be_converted_stays() {
        for text in [
            "%",
            "%s %n",
            "%.",
            "%{",
            "%v4",
            "50% ",
            "%99999999999999999999999y",
        ] {
            assert_eq!(shown(text, &[int(1)]), text);
        }
        assert_eq!(shown("%d %d", &[int(1)]), "1 %d");
    }

    #[test]
    fn widths_are_bounded() {
        assert_eq!(shown("%99999999999999999999d", &[int(1)]).len(), MAX_WIDTH);
        assert_eq!(
            shown("%*d", &[int(i32::MIN.into()), int(1)]).len(),
            MAX_WIDTH
        );
    }
}
