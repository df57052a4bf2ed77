//! The position of each definition in a module's text.

use rustc_hash::{FxHashMap, FxHashSet};

use super::cursor::{Cursor, bare};

/// The top-level definitions of a module, found without parsing them.
#[derive(Debug, Default)]
pub struct Index<'t> {
    pub(super) functions: FxHashMap<&'t str, &'t str>,
    pub(super) globals: FxHashMap<&'t str, &'t str>,
    pub(super) types: FxHashMap<&'t str, &'t str>,
    pub(super) metadata: FxHashMap<&'t str, &'t str>,
}

impl<'t> Index<'t> {
    /// Indexes text laid out as LLVM prints it.
    pub fn new(text: &'t str) -> Self {
        let mut index = Self::default();
        let mut rest = text;
        while !rest.is_empty() {
            let is_function = rest.starts_with("define ");
            let terminator = if is_function { "\n}" } else { "\n" };
            let (item, after) = rest.split_once(terminator).unwrap_or((rest, ""));
            rest = after;
            if is_function {
                let symbol = item.find('@').map(|at| Cursor::new(&item[at..]).next());
                index
                    .functions
                    .extend(symbol.map(|name| (bare(name), item)));
                continue;
            }
            let mut cursor = Cursor::new(item);
            let name = cursor.next();
            if !cursor.eat("=") {
                continue;
            }
            match name.as_bytes()[0] {
                b'@' => index.globals.insert(bare(name), cursor.rest()),
                b'%' if cursor.eat("type") => index.types.insert(name, cursor.rest()),
                b'!' => index.metadata.insert(name, cursor.rest()),
                _ => None,
            };
        }
        index
    }

    /// Whether Apple's compiler made the module. Only then may it have vector types.
    pub fn is_air(&self) -> bool {
        self.metadata.contains_key("!air.version")
    }

    /// The whole text of a function that has a body.
    pub fn function(&self, symbol: &str) -> Option<&'t str> {
        self.functions.get(symbol).copied()
    }

    /// What follows the `=` in a global's definition.
    pub fn global(&self, symbol: &str) -> Option<&'t str> {
        self.globals.get(symbol).copied()
    }

    /// What follows the `=` in the definition of a node such as `!12`.
    pub fn metadata(&self, node: &str) -> Option<&'t str> {
        self.metadata.get(node).copied()
    }

    /// The symbols that a function's body or a global's initialiser mentions, each once.
    pub fn references(&self, symbol: &str) -> Vec<&'t str> {
        let function = self.functions.get(symbol);
        let body = function.map(|text| text.split_once('\n').map_or("", |(_, body)| body));
        let text = body.or(self.globals.get(symbol).copied());
        let mut cursor = Cursor::new(text.unwrap_or_default());
        let mut seen = FxHashSet::default();
        std::iter::from_fn(|| Some(cursor.next()).filter(|token| !token.is_empty()))
            .filter(|token| token.starts_with('@'))
            .map(bare)
            .filter(|&name| seen.insert(name))
            .collect()
    }

    /// The functions that each initialise one global when a program starts, in order.
    pub fn initializers(&self) -> Vec<&'t str> {
        let constructors = self.references("llvm.global_ctors").into_iter();
        constructors
            .filter(|symbol| self.functions.contains_key(symbol))
            .flat_map(|symbol| match symbol.starts_with("_GLOBAL__") {
                true => self.references(symbol),
                false => vec![symbol],
            })
            .collect()
    }
}
