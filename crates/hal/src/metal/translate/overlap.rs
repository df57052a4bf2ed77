//! Detects arguments that alias. Apple's compiler assumes that none do, and so may reorder or
//! remove accesses. It must keep `volatile` accesses as they are written, so a volatile build of
//! the kernel is correct for them.

use std::ops::Range;

use anymetal_reflect::{Parameter, ParameterKind};

use crate::Error;

/// Bytes of a buffer that a dispatch can reach.
pub struct Span<'a> {
    /// Absent for a buffer behind a pointer.
    pub parameter: Option<&'a Parameter>,
    /// Tells the buffer from others.
    pub buffer: usize,
    pub bytes: Range<usize>,
}

/// How the arguments of a dispatch overlap, where one of them can be written.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Overlap {
    /// Whether any two may alias in a way that the volatile build makes safe.
    pub wants_volatile: bool,
    /// Whether the volatile build helps, and the names of two arguments that certainly alias. A
    /// pair that it does not help is preferred.
    certain: Option<(bool, String, String)>,
}

impl Overlap {
    /// With `has_unknown_lengths`, a span may reach to its buffer's end only because its length is
    /// unknown.
    pub fn of(spans: &[Span<'_>], has_unknown_lengths: bool) -> Self {
        let mut overlap = Self::default();
        for (position, first) in spans.iter().enumerate() {
            let Some(parameter) = first
                .parameter
                .filter(|it| it.kind == ParameterKind::Buffer)
            else {
                continue;
            };
            for second in spans[position + 1..].iter().filter(|it| first.overlaps(it)) {
                let both = [Some(parameter), second.parameter];
                if both.iter().all(|it| it.is_some_and(|it| !it.writable)) {
                    continue;
                }
                let volatile_helps = !both.iter().flatten().any(|it| it.may_be_constant());
                overlap.wants_volatile |= volatile_helps;
                let is_certain = match second.parameter {
                    Some(_) => !has_unknown_lengths || first.must_overlap(second),
                    // Nothing tells whether a pointer is followed, or written through.
                    None => !has_unknown_lengths && parameter.writable,
                };
                if is_certain && overlap.certain.as_ref().is_none_or(|(known, ..)| *known) {
                    overlap.certain = Some((volatile_helps, first.name(), second.name()));
                }
            }
        }
        overlap
    }

    /// Refuses the dispatch if two arguments certainly alias, and no volatile build makes that
    /// safe.
    pub fn check(&self, kernel: &str, has_volatile: bool) -> Result<(), Error> {
        match &self.certain {
            Some((volatile_helps, first, second)) if !(*volatile_helps && has_volatile) => {
                Err(Error::Argument(format!(
                    "{first} and {second} of kernel `{kernel}` overlap and can be written, which \
                     Metal does not allow for this kernel; pass a copy for one of them"
                )))
            }
            _ => Ok(()),
        }
    }
}

impl Span<'_> {
    fn overlaps(&self, other: &Self) -> bool {
        self.buffer == other.buffer
            && self.bytes.start.max(other.bytes.start) < self.bytes.end.min(other.bytes.end)
    }

    /// For spans that overlap: whether they still do if one that runs to its buffer's end is really
    /// only one element long.
    fn must_overlap(&self, other: &Self) -> bool {
        let (earlier, later) = if self.bytes.start <= other.bytes.start {
            (self, other)
        } else {
            (other, self)
        };
        let element = earlier.parameter.map_or(1, |it| it.element.size.max(1));
        earlier.bytes.end < later.bytes.end
            || later.bytes.start - earlier.bytes.start < element as usize
    }

    fn name(&self) -> String {
        match self.parameter {
            Some(parameter) => format!("parameter `{}`", parameter.name),
            None => "a buffer behind a pointer".to_owned(),
        }
    }
}

/// The same source with every access to `device` memory volatile. Not all source compiles so.
pub fn volatile_source(text: &str) -> String {
    format!("#include <metal_stdlib>\n#define device volatile device\n{text}")
}

#[cfg(test)]
mod tests {
    use anymetal_reflect::{DataType, Scalar};

    use super::*;

    const OUT: &str = "device float*";
    const IN: &str = "const device float*";
    const CONSTANT: &str = "constant float*";
    const POINTER: &str = "";

    /// Whether volatile code is wanted, and whether the dispatch runs with it and without it.
    fn verdict(arguments: &[(&str, Range<usize>)], has_unknown_lengths: bool) -> [bool; 3] {
        let parameters = Vec::from_iter(arguments.iter().map(|&(type_name, _)| {
            let (kind, element) = (ParameterKind::Buffer, DataType::scalar(Scalar::Float));
            let mut parameter = Parameter::new("x".to_owned(), kind, type_name.to_owned(), element);
            parameter.writable = type_name == OUT;
            parameter
        }));
        let spans = parameters
            .iter()
            .zip(arguments)
            .map(|(parameter, (_, bytes))| Span {
                parameter: Some(parameter).filter(|it| it.type_name != POINTER),
                buffer: 0,
                bytes: bytes.clone(),
            });
        let overlap = Overlap::of(&Vec::from_iter(spans), has_unknown_lengths);
        let runs = |has_volatile| overlap.check("k", has_volatile).is_ok();
        [overlap.wants_volatile, runs(true), runs(false)]
    }

    const APART: [bool; 3] = [false, true, true];
    const NEEDS_VOLATILE: [bool; 3] = [true, true, false];
    const PREFERS_VOLATILE: [bool; 3] = [true, true, true];

    #[test]
    fn neighbours_and_inputs_need_nothing() {
        assert_eq!(
            verdict(&[(IN, 0..8), (OUT, 8..16), (OUT, 4..4)], false),
            APART
        );
        assert_eq!(verdict(&[(IN, 0..8), (CONSTANT, 0..8)], false), APART);
    }

    #[test]
    fn an_output_that_overlaps_needs_volatile_code() {
        for other in [IN, OUT, POINTER] {
            assert_eq!(
                verdict(&[(OUT, 0..16), (other, 8..16)], false),
                NEEDS_VOLATILE
            );
        }
    }

    #[test]
    fn constant_memory_cannot_be_written() {
        let arguments = [(IN, 0..8), (OUT, 0..8), (CONSTANT, 4..8), (OUT, 0..4)];
        assert_eq!(verdict(&arguments, false), [true, false, false]);
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn the_volatile_source_qualifies_each_pointer() {
        let text = "kernel void k(const device float* x, device float* y) {
            y[0] = x[0];
            #undef device
            static_assert(metal::is_same_v<decltype(x), const volatile device float*>);
            static_assert(metal::is_same_v<decltype(y), volatile device float*>);
        }";
        let compile = |text: &str| {
            let source = anymetal_reflect::Source::from_text(text);
            let toolchain = anymetal_compiler::toolchain().unwrap();
            anymetal_msl::compile(toolchain, &source, &Default::default()).map(drop)
        };
        compile(&volatile_source(text)).unwrap();
        assert!(compile(text).is_err());
    }

    #[test]
    fn offsets_into_one_buffer_may_be_apart() {
        assert_eq!(
            verdict(&[(IN, 0..64), (OUT, 32..64)], true),
            PREFERS_VOLATILE
        );
        assert_eq!(verdict(&[(CONSTANT, 0..64), (OUT, 32..64)], true), APART);
        assert_eq!(
            verdict(&[(IN, 32..64), (OUT, 32..64)], true),
            NEEDS_VOLATILE
        );
        assert_eq!(verdict(&[(IN, 0..40), (OUT, 32..64)], true), NEEDS_VOLATILE);
    }
}
