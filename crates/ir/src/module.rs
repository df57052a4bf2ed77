//! Modules, their globals, and kernels.

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;

use crate::{Function, Location, Position};

/// A function of a [`Module`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FunctionId(u32);
entity_impl!(FunctionId, "f");

/// A global of a [`Module`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Global(u32);
entity_impl!(Global, "g");

/// A source file that a [`Module`] refers to.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct File(u32);
entity_impl!(File, "file");

/// The initial contents of a global.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Initializer {
    /// Every byte, little-endian.
    pub bytes: Vec<u8>,
    /// Relocations, in ascending order: offsets at which a global's address is added to the eight
    /// bytes there.
    pub pointers: Vec<(u64, Global)>,
    /// The same for the addresses of functions. The module [passes](crate::passes) remove them.
    pub functions: Vec<(u64, FunctionId)>,
}

/// Where a global lives.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Storage {
    /// Whatever the launch binds to this position of [`Kernel::bindings`].
    Binding(u32),
    /// One copy for each threadgroup, with unspecified initial contents.
    Threadgroup,
    /// One read-only copy.
    Constant(Initializer),
    /// One copy for each thread.
    Private(Initializer),
}

/// An object that outlives a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GlobalData {
    /// The name in the source, for messages.
    pub name: String,
    /// Where it lives.
    pub storage: Storage,
    /// The size in bytes; 0 for a binding, whose size comes with the launch.
    pub size: u64,
    /// The alignment in bytes.
    pub align: u32,
    /// For an array, the bytes between the elements of each dimension, outermost first.
    pub strides: Vec<u64>,
    /// The number of the node that describes it in the text that it was read from.
    pub debug_node: Option<u32>,
}

impl Location {
    /// The place with its file named.
    pub fn resolve(self, files: &PrimaryMap<File, String>) -> Position {
        Position {
            file: files[self.file].clone(),
            line: self.line,
            column: self.column,
        }
    }
}

/// Functions and the globals that they use.
#[derive(Clone, Debug, Default)]
pub struct Module {
    /// The functions.
    pub functions: PrimaryMap<FunctionId, Function>,
    /// The globals.
    pub globals: PrimaryMap<Global, GlobalData>,
    /// The names of the source files.
    pub files: PrimaryMap<File, String>,
    /// Whether Apple's optimiser made the code, so that its blocks came in no meaningful order.
    pub is_optimized: bool,
    /// For some bindings that are never written, what every launch puts at some of their offsets.
    pub known_fields: FxHashMap<Global, Vec<(u64, Known)>>,
}

/// The value of a field of a binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Known {
    /// These 32 bits.
    Word(u32),
    /// The address of another binding.
    Address(Global),
}

impl Module {
    /// A location with its file named.
    pub fn position(&self, location: Location) -> Position {
        location.resolve(&self.files)
    }

    /// Adds the global that stands for position `index` of [`Kernel::bindings`].
    pub fn add_binding(&mut self, name: &str, index: u32) -> Global {
        self.globals.push(GlobalData {
            name: name.to_owned(),
            storage: Storage::Binding(index),
            size: 0,
            align: 1,
            strides: Vec::new(),
            debug_node: None,
        })
    }
}

/// What a launch supplies for a binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BindingKind {
    /// Memory that the whole grid shares.
    Buffer,
    /// A size of threadgroup memory.
    Threadgroup,
}

/// Memory that a launch supplies.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Binding {
    /// The parameter's name.
    pub name: String,
    /// What the launch supplies.
    pub kind: BindingKind,
    /// Whether the parameter's type allows writes.
    pub writable: bool,
}

/// One kernel, with its function constants fixed.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// The name that the host knows it by.
    pub name: String,
    /// Its functions and globals, as the module [passes](crate::passes) leave them.
    pub module: Module,
    /// What each thread runs. It takes and returns nothing.
    pub entry: FunctionId,
    /// What a launch supplies, in order.
    pub bindings: Vec<Binding>,
}
