//! The part of the pipeline that depends on neither the device nor the launch.

use std::time::Instant;

use anymetal_ir::{
    BindingKind, EntitySet, Function, Global, GlobalData, Kernel, Local, Op, PrimaryMap, Query,
    SecondaryMap, Storage, ThreadgroupLayout, Trap, Unsupported, Value,
};

use crate::analysis::Origins;
use crate::{Error, Facts, Output, PassManager, Variant, passes};

/// The most memory that one thread's locals may take.
const MAX_LOCAL_BYTES: u64 = 256 * 1024;

/// A kernel as one function, ready to be specialised for any device and launch.
#[derive(Clone, Debug)]
pub struct Prepared {
    pub(crate) function: Function,
    pub(crate) globals: PrimaryMap<Global, GlobalData>,
    pub(crate) binding_kinds: Vec<BindingKind>,
    /// The locals in use. They are numbered as objects after the globals.
    pub(crate) locals: Vec<Local>,
    /// The different traps. They are numbered as objects after the locals.
    pub(crate) traps: Vec<Trap>,
    /// The globals whose sizes the optimiser must not learn.
    pub(crate) hidden_globals: EntitySet<Global>,
    /// The hidden globals that nothing in the kernel tries to write.
    pub(crate) unchanging_globals: EntitySet<Global>,
    /// Where each threadgroup variable lies within the threadgroup's memory.
    pub(crate) threadgroup_offsets: SecondaryMap<Global, u64>,
    facts: Facts,
}

impl Prepared {
    /// Inlines and tidies a kernel. It starts no child process.
    pub fn new(mut kernel: Kernel, manager: &mut PassManager) -> Result<Self, Error> {
        let module = &mut kernel.module;
        let start = Instant::now();
        let has_threadgroup_memory = (module.globals.values())
            .any(|it| it.storage == Storage::Threadgroup)
            || (kernel.bindings.iter()).any(|it| it.kind == BindingKind::Threadgroup);
        let may_share = !has_threadgroup_memory && module.known_fields.is_empty();
        let mut function = passes::inline(module, kernel.entry, may_share)?;
        let output = Output::Function(&function, &module.globals);
        manager.report("inline", start.elapsed(), output);

        let start = Instant::now();
        passes::localize_private_globals(&mut function, module)?;
        let output = Output::Function(&function, &module.globals);
        manager.report("localize-private-globals", start.elapsed(), output);

        let mut on = manager.on(&mut function, &module.globals);
        on.run("scalarize", passes::scalarize);
        on.run("remove-checker-traps", passes::remove_checker_traps);
        on.run("fold-known-fields", |function| {
            passes::fold_known_fields(function, module)
        });
        on.run("expand-copies", passes::expand_copies);
        on.run("simplify", passes::simplify);
        let loops = on.try_run("canonicalize-cfg", passes::canonicalize_cfg);
        let loops = loops.map_err(|passes::Irreducible(location)| {
            let position = location.map(|location| module.position(location));
            Unsupported::new("a jump into the middle of a loop").at(position)
        })?;
        on.run("anchor-nested-loops", |function| {
            passes::anchor_nested_loops(function, &loops)
        });
        on.verify()?;

        let has = |test: fn(Op) -> bool| function.insts().any(|value| test(function[value].op));
        let traps = passes::distinct_traps(&function);
        let mut prepared = Self {
            facts: Facts {
                uses_threadgroup: has(|op| op == Op::Barrier),
                sees_lanes: has(sees_lanes),
                has_loops: loops.iter().len() > 0,
                threadgroup_bytes: 0,
                written: vec![false; kernel.bindings.len()],
                used: vec![false; kernel.bindings.len()],
                follows_pointers: false,
                objects: kernel
                    .module
                    .globals
                    .values()
                    .map(|global| global.name.clone())
                    .collect(),
                traps: (traps.iter().map(|trap| trap.message(&kernel.module.files))).collect(),
            },
            traps,
            function,
            globals: kernel.module.globals,
            binding_kinds: kernel.bindings.iter().map(|binding| binding.kind).collect(),
            locals: Vec::new(),
            hidden_globals: EntitySet::new(),
            unchanging_globals: EntitySet::new(),
            threadgroup_offsets: SecondaryMap::new(),
        };
        prepared.collect_objects()?;
        let writable: Vec<bool> = kernel
            .bindings
            .iter()
            .map(|binding| binding.writable)
            .collect();
        prepared.find_uses(&writable);
        Ok(prepared)
    }

    /// What the kernel does.
    pub fn facts(&self) -> &Facts {
        &self.facts
    }

    /// Whether an operation gives the address of threadgroup memory.
    pub(crate) fn is_threadgroup_object(&self, object: Op) -> bool {
        matches!(object, Op::Global(global) if self.is_threadgroup(global))
    }

    /// Whether a global, which may be one that the optimiser added, is threadgroup memory.
    pub(crate) fn is_threadgroup(&self, global: Global) -> bool {
        match self.globals.get(global).map(|data| &data.storage) {
            Some(Storage::Binding(position)) => {
                self.binding_kinds[*position as usize] == BindingKind::Threadgroup
            }
            storage => storage == Some(&Storage::Threadgroup),
        }
    }

    /// Whether a global is a buffer that may share bytes with another.
    pub(crate) fn may_overlap(&self, variant: &Variant, global: Global) -> bool {
        matches!(self.globals[global].storage, Storage::Binding(position)
            if variant.overlapping
                && variant.fixed_size(position).is_none()
                && !self.is_threadgroup(global))
    }

    /// Whether a hidden global stays as it is all through a launch.
    pub(crate) fn is_constant(&self, variant: &Variant, global: Global) -> bool {
        self.unchanging_globals.contains(global) && !self.may_overlap(variant, global)
    }

    fn collect_objects(&mut self) -> Result<(), Unsupported> {
        let function = &self.function;
        let mut used = EntitySet::new();
        for value in function
            .layout
            .iter()
            .flat_map(|&block| function.uses_in(block))
        {
            match function[value].op {
                Op::Global(global) => _ = used.insert(global),
                Op::Local(local) => self.locals.push(local),
                _ => {}
            }
        }
        self.locals.sort_unstable();
        self.locals.dedup();
        let local_bytes: u64 = self.locals.iter().map(|&local| function[local].size).sum();
        if local_bytes > MAX_LOCAL_BYTES {
            return Err(Unsupported::new(format!(
                "a thread with {local_bytes} bytes of local arrays, more than {MAX_LOCAL_BYTES},"
            )));
        }
        self.facts.objects.extend(
            self.locals
                .iter()
                .map(|&local| match &*function[local].name {
                    "" => "a temporary".to_owned(),
                    name => name.to_owned(),
                }),
        );

        let mut shared = Vec::new();
        for (global, data) in &self.globals {
            match &data.storage {
                Storage::Threadgroup if used.contains(global) => {
                    shared.push((global, data));
                    self.facts.uses_threadgroup = true;
                    self.hidden_globals.insert(global);
                }
                Storage::Binding(position) => {
                    self.facts.uses_threadgroup |=
                        self.binding_kinds[*position as usize] == BindingKind::Threadgroup;
                    self.hidden_globals.insert(global);
                }
                Storage::Constant(contents) => self
                    .hidden_globals
                    .extend(contents.pointers.iter().map(|pointer| pointer.1)),
                Storage::Threadgroup | Storage::Private(_) => {}
            }
        }
        let layout = ThreadgroupLayout::new(shared.into_iter());
        (self.threadgroup_offsets, self.facts.threadgroup_bytes) = (layout.offsets, layout.bytes);
        Ok(())
    }

    /// `writable` says which bindings a pointer of unknown origin may write to.
    fn find_uses(&mut self, writable: &[bool]) {
        let function = &self.function;
        let origins = Origins::through_locals(function);
        let global_of = |root: Value| match function[root].op {
            Op::Global(global) => Some(global),
            _ => None,
        };
        let (mut targets, mut writes_anywhere) = (EntitySet::new(), false);
        for value in function
            .insts()
            .filter(|&value| function[value].op.writes_memory())
        {
            let origin = origins.of(function[value].args[0]);
            targets.extend(origin.roots.iter().copied().filter_map(global_of));
            writes_anywhere |= origin.is_unknown;
        }
        let mut accesses = function
            .insts()
            .filter(|&value| function[value].op.is_access());
        self.facts.follows_pointers =
            accesses.any(|access| origins.of(function[access].args[0]).is_unknown);
        let operands = function
            .layout
            .iter()
            .flat_map(|&block| function.uses_in(block));
        for global in operands.filter_map(global_of) {
            if let Storage::Binding(position) = self.globals[global].storage {
                self.facts.used[position as usize] = true;
            }
        }
        let mut escaped = EntitySet::new();
        escaped.extend(origins.escaped.iter().copied().filter_map(global_of));
        self.hidden_globals.extend(escaped.iter());

        for global in self.hidden_globals.iter() {
            let mut may_change =
                targets.contains(global) || writes_anywhere && escaped.contains(global);
            if let Storage::Binding(position) = self.globals[global].storage {
                let written =
                    targets.contains(global) || writes_anywhere && writable[position as usize];
                self.facts.written[position as usize] = written;
                may_change |= written;
            }
            if !may_change && self.globals[global].storage != Storage::Threadgroup {
                self.unchanging_globals.insert(global);
            }
        }
    }
}

fn sees_lanes(op: Op) -> bool {
    let is_volatile = matches!(op, Op::Load(access) | Op::Store(access) if access.volatile);
    op.is_simd()
        || is_volatile
        || matches!(
            op,
            Op::Query(Query::LocalIndex | Query::SimdLane | Query::SimdIndex)
        )
}
