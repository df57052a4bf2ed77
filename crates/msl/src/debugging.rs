//! What the checker and the tracer need to know of a unit's source.

use anymetal_ir::llvm::Index;
use anymetal_reflect::{CompileOptions, DataType, Location};

use crate::llvm::text::Node;
use crate::reflection::types::Types;
use crate::{Unit, tokens};

/// A variable of the user's.
#[derive(Clone, Debug)]
pub struct Variable {
    /// Its type.
    pub data_type: DataType,
    /// Where it is declared.
    pub location: Location,
}

impl Unit {
    /// Whether one of its files has the word `assert`.
    pub fn may_assert(&self) -> bool {
        self.sources.texts().any(|text| {
            text.contains("assert")
                && (tokens::spans(&text).into_iter()).any(|span| &text[span] == "assert")
        })
    }

    /// Describes variables by the [nodes](anymetal_ir::LocalData::debug_node) that its kernels' IR
    /// names. Those of the library, and those of types that Metal lacks, have no description.
    pub fn variables(&self, nodes: &[u32]) -> Vec<Option<Variable>> {
        let ids = Vec::from_iter(nodes.iter().map(|number| format!("!{number}")));
        let index = Index::new(&self.llvm);
        let mut types = Types::default();
        let described = ids.iter().map(|id| {
            let node = Node::new(&index, id)?;
            let location = node.locate(&self.sources, &node.text("name"));
            let data_type = types.describe(node.child("type")).ok()?;
            (!Self::is_library(&location.file)).then_some(Variable {
                data_type,
                location,
            })
        });
        described.collect()
    }
}

/// The same options, with which `assert` tests its condition.
pub fn with_assertions(options: &CompileOptions) -> CompileOptions {
    let mut options = options.clone();
    let name = "__METAL_ASSERTS__".to_owned();
    options.defines.insert(name, "1".to_owned());
    options
}
