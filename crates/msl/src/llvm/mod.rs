//! The rewrites and checks that need types, on clang's LLVM text: `braces`, `statics` and
//! `references`.
//!
//! Each has filetests under its name in `crates/filetests/filetests/frontend`. `text` parses for
//! them and for `reflection`.

mod braces;
mod references;
mod statics;
pub(crate) mod text;

use std::ops::Range;

use anymetal_ir::llvm::Index;
use anymetal_reflect::Diagnostic;

use crate::rewrite::Symbols;
use crate::sources::Sources;
pub(crate) use references::{gives_component, overload_name, space_name};
use text::Node;

/// Text that takes the place of a range of bytes.
type Patch = (Range<usize>, String);

/// A module, and what is needed to point from it into the source.
pub(crate) struct Module<'a, 't> {
    text: &'t str,
    pub index: Index<'t>,
    sources: &'a Sources,
}

impl<'t> Module<'_, 't> {
    /// The bodies of the source's own functions. The library's have no debug information.
    pub fn user_functions(&self) -> impl Iterator<Item = &'t str> {
        let functions = self.text.split("\ndefine ").skip(1);
        functions.filter_map(|function| {
            let (header, rest) = function.split_once('\n')?;
            header
                .contains(" !dbg ")
                .then(|| rest.split("\n}").next())?
        })
    }

    /// The node that a line's `!dbg` names.
    pub fn debug_node(&self, line: &'t str) -> Option<Node<'_, 't>> {
        let (_, attachment) = line.rsplit_once("!dbg ")?;
        Node::new(&self.index, attachment.split([',', ' ', '\n']).next()?)
    }

    /// An error at the place of an instruction or a global, which points at `word` if it is there.
    fn error(&self, message: String, line: &'t str, word: &str) -> Diagnostic {
        let node = self
            .debug_node(line)
            .map(|node| node.child("var").unwrap_or(node));
        Diagnostic::error(message, node.map(|node| node.locate(self.sources, word)))
    }

    /// Where a part of the text lies in the whole.
    fn range_of(&self, part: &str) -> Range<usize> {
        let start = part.as_ptr().addr() - self.text.as_ptr().addr();
        start..start + part.len()
    }
}

/// The result of [`finish`].
pub(crate) struct Finished {
    pub llvm: String,
    /// Whether a component of a vector is bound to a reference that is not `const`.
    pub aliases_components: bool,
}

/// Makes the text mean what Metal does, or refuses the construct for which it cannot.
///
/// `inspect` sees the module before it changes, and the instructions that bind a component of a
/// vector to a pointer or a mutable reference.
pub(crate) fn finish(
    llvm: String,
    symbols: &Symbols,
    sources: &Sources,
    inspect: impl for<'t> FnOnce(&Module<'_, 't>, &[&'t str]),
) -> Result<Finished, Diagnostic> {
    let module = Module {
        text: &llvm,
        index: Index::new(&llvm),
        sources,
    };
    braces::check(&module)?;
    let mut bindings = references::Bindings::default();
    for body in module.user_functions() {
        statics::check(&module, body)?;
        bindings.add_function(&module, symbols, body)?;
    }
    let aliasing = Vec::from_iter(bindings.aliasing.into_iter().map(|line| &llvm[line]));
    inspect(&module, &aliasing);
    Ok(Finished {
        aliases_components: !aliasing.is_empty(),
        llvm: patched(llvm, bindings.patches),
    })
}

fn patched(text: String, mut patches: Vec<Patch>) -> String {
    if patches.is_empty() {
        return text;
    }
    patches.sort_by_key(|(range, _)| range.start);
    let (mut result, mut position) = (String::with_capacity(text.len()), 0);
    for (range, replacement) in &patches {
        result.extend([&text[position..range.start], replacement]);
        position = range.end;
    }
    result + &text[position..]
}
