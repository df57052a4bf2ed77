//! Objective-C's type encodings.

/// The types in the encoding of a method or a block, without their offsets.
pub fn split(mut encoding: &[u8]) -> Vec<&[u8]> {
    let mut types = Vec::new();
    while !encoding.is_empty() {
        let (first, rest) = encoding.split_at(length(encoding).min(encoding.len()));
        types.push(first);
        let offset = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        encoding = &rest[offset..];
    }
    types
}

/// The bytes of the first type.
fn length(encoding: &[u8]) -> usize {
    let until = |close: u8| {
        encoding
            .iter()
            .skip(2)
            .position(|&byte| byte == close)
            .map_or(0, |at| at + 3)
    };
    match encoding {
        [
            b'^' | b'r' | b'n' | b'N' | b'o' | b'O' | b'R' | b'V',
            rest @ ..,
        ] => 1 + length(rest),
        [b'@', b'?', ..] => 2,
        [b'@', b'"', ..] => until(b'"').max(2),
        [b'{' | b'[' | b'(', ..] => {
            let mut depth = 0;
            let is_end = |byte: &u8| {
                depth += i32::from(b"{[(".contains(byte)) - i32::from(b"}])".contains(byte));
                depth == 0
            };
            encoding
                .iter()
                .position(is_end)
                .map_or(encoding.len(), |at| at + 1)
        }
        _ => 1,
    }
}

/// The size and the alignment of one type, unless it is a union, has bit-fields or is unknown.
pub fn layout(encoding: &[u8]) -> Option<(usize, usize)> {
    let scalar = |size| Some((size, size));
    match encoding {
        [b'r', rest @ ..] => layout(rest),
        [b'c' | b'C' | b'B'] => scalar(1),
        [b's' | b'S'] => scalar(2),
        [b'i' | b'I' | b'l' | b'L' | b'f'] => scalar(4),
        [b'q' | b'Q' | b'd' | b'*' | b'#' | b':'] | [b'@' | b'^', ..] => scalar(8),
        [b'[', inner @ .., b']'] => {
            let (count, element) =
                inner.split_at(inner.iter().take_while(|it| it.is_ascii_digit()).count());
            let (size, alignment) = layout(element)?;
            Some((
                size.checked_mul(str::from_utf8(count).ok()?.parse().ok()?)?,
                alignment,
            ))
        }
        [b'{', inner @ .., b'}'] => {
            let members = &inner[inner.iter().position(|&byte| byte == b'=')? + 1..];
            let (mut size, mut alignment) = (0_usize, 1);
            for (member_size, member_alignment) in split(members)
                .into_iter()
                .map(layout)
                .collect::<Option<Vec<_>>>()?
            {
                size = size.next_multiple_of(member_alignment) + member_size;
                alignment = alignment.max(member_alignment);
            }
            Some((size.next_multiple_of(alignment), alignment))
        }
        _ => None,
    }
}

/// Whether two types are passed alike. To C++ and Rust, an object is a plain pointer.
pub fn are_alike(first: &[u8], second: &[u8]) -> bool {
    let kind = |encoding: &[u8]| match encoding.strip_prefix(b"r").unwrap_or(encoding).first() {
        Some(b'*' | b'@' | b'^') => Some(b'^'),
        Some(&code @ (b'f' | b'd' | b'{')) => Some(code),
        _ => None,
    };
    kind(first) == kind(second) && layout(first) == layout(second)
}
