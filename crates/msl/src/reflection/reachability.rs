//! What a kernel reaches: through calls, through globals, and through the code that initialises
//! them.

use anymetal_ir::llvm::Index;
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) struct Reachability<'i, 't> {
    index: &'i Index<'t>,
    /// The initialisers of globals, in the order in which they must run.
    initializers: Vec<&'t str>,
    edges: FxHashMap<&'t str, Vec<&'t str>>,
}

impl<'i, 't> Reachability<'i, 't> {
    pub fn new(index: &'i Index<'t>) -> Self {
        let initializers = index.initializers();
        let mut edges = FxHashMap::default();
        // Of all the initialisers that mention a variable, the first is its own.
        for &initializer in &initializers {
            for symbol in index.references(initializer) {
                if index
                    .global(symbol)
                    .is_some_and(|definition| definition.split(' ').any(|word| word == "global"))
                {
                    edges
                        .entry(symbol)
                        .or_insert_with(|| [index.references(symbol), vec![initializer]].concat());
                }
            }
        }
        Self {
            index,
            initializers,
            edges,
        }
    }

    /// The symbols that can be reached from the roots, which are among them.
    pub fn reach(&mut self, roots: impl IntoIterator<Item = &'t str>) -> FxHashSet<&'t str> {
        let mut pending = Vec::from_iter(roots);
        let mut reached = FxHashSet::default();
        while let Some(symbol) = pending.pop() {
            if reached.insert(symbol) {
                pending.extend(
                    self.edges
                        .entry(symbol)
                        .or_insert_with(|| self.index.references(symbol))
                        .iter(),
                );
            }
        }
        reached
    }

    pub fn declares(&self, global: &str) -> bool {
        self.index.global(global).is_some()
    }

    pub fn has_initializers(&self) -> bool {
        !self.initializers.is_empty()
    }

    /// The initialisers among some symbols, in order.
    pub fn initializers(&self, symbols: &FxHashSet<&str>) -> Vec<String> {
        self.initializers
            .iter()
            .filter(|symbol| symbols.contains(*symbol))
            .map(|&symbol| symbol.to_owned())
            .collect()
    }
}
