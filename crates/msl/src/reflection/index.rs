//! The text of each definition in an LLVM module.

use std::ops::Deref;

use anymetal_ir::llvm;
use rustc_hash::FxHashMap;

use super::text::symbol;

pub(super) struct Index<'t> {
    symbols: llvm::Index<'t>,
    lines: FxHashMap<&'t str, &'t str>,
}

impl<'t> Index<'t> {
    pub fn new(text: &'t str) -> Self {
        let entry = |line: &'t str| match line.as_bytes().first()? {
            b'!' => line.split_once(" = "),
            b'@' => Some((symbol(line)?, line.split_once(" = ")?.1)),
            b'd' if line.starts_with("define ") => Some((symbol(line)?.split('(').next()?, line)),
            _ => None,
        };
        Self {
            symbols: llvm::Index::new(text),
            lines: text.lines().filter_map(entry).collect(),
        }
    }

    pub fn function(&self, symbol: &str) -> Option<&'t str> {
        self.metadata(symbol)
            .filter(|line| line.starts_with("define "))
    }

    pub fn global(&self, symbol: &str) -> Option<&'t str> {
        self.metadata(symbol)
            .filter(|line| !line.starts_with("define "))
    }

    pub fn metadata(&self, id: &str) -> Option<&'t str> {
        self.lines.get(id).copied()
    }
}

impl<'t> Deref for Index<'t> {
    type Target = llvm::Index<'t>;

    fn deref(&self) -> &Self::Target {
        &self.symbols
    }
}
