//! Finds the reads and writes of threadgroup memory.

use anymetal_ir::{EntitySet, Function, Op, Storage, Value};

use super::{Scope, THREADGROUP};
use crate::analysis::{Loops, Origins, Overlaps, Pending, PendingAccesses, Uniformity};
use crate::{Prepared, Variant};

/// The accesses that may be to threadgroup memory.
pub struct SharedAccesses<'a> {
    function: &'a Function,
    origins: Origins,
    pub reads: EntitySet<Value>,
    /// An atomic update counts as a write alone: updates need no order among themselves.
    pub writes: EntitySet<Value>,
}

impl<'a> SharedAccesses<'a> {
    pub fn new(function: &'a Function, prepared: &Prepared) -> Self {
        let origins = Origins::new(function);
        let is_shared = |&root: &Value| prepared.is_threadgroup_object(function[root].op);
        let has_escaped = origins.escaped.iter().any(is_shared);
        let (mut reads, mut writes) = (EntitySet::new(), EntitySet::new());
        for value in function.insts().filter(|&at| function[at].op.is_access()) {
            let origin = origins.of(function[value].args[0]);
            if origin.roots.iter().any(is_shared) || origin.is_unknown && has_escaped {
                match function[value].op.writes_memory() {
                    true => writes.insert(value),
                    false => reads.insert(value),
                };
            }
        }
        Self {
            function,
            origins,
            reads,
            writes,
        }
    }

    /// Whether a write may overlap one of the reads of a thread that only `scope` would wait for.
    pub fn may_overwrite(
        &self,
        overlaps: &mut Overlaps,
        scope: Scope,
        reads: &Pending,
        write: Value,
    ) -> bool {
        reads.iter().any(|(&read, &repeated)| {
            self.may_share_object([read, write])
                && overlaps.may_overlap([read, write], repeated, scope.team_size)
        })
    }

    fn may_share_object(&self, accesses: [Value; 2]) -> bool {
        let [a, b] = accesses.map(|access| self.origins.of(self.function[access].args[0]));
        a.is_unknown || b.is_unknown || a.roots.iter().any(|root| b.roots.contains(root))
    }

    /// What is the same for a whole threadgroup.
    pub fn uniformity(&self, loops: &Loops, prepared: &Prepared, variant: &Variant) -> Uniformity {
        let racy = self.racy_loads(loops, prepared, variant);
        Uniformity::of_threadgroup(self.function, loops, variant.threads(), racy)
    }

    /// The loads that may give threads different values from one address, as it changes meanwhile.
    fn racy_loads(
        &self,
        loops: &Loops,
        prepared: &Prepared,
        variant: &Variant,
    ) -> EntitySet<Value> {
        let function = self.function;
        let no_other_group_writes = |&root: &Value| match function[root].op {
            Op::Global(global) => {
                // The optimiser adds only constants.
                (prepared.globals.get(global))
                    .is_none_or(|data| matches!(data.storage, Storage::Constant(_)))
                    || prepared.is_threadgroup(global)
                    || prepared.is_constant(variant, global)
            }
            _ => true,
        };
        let mut racy = EntitySet::new();
        let writes = PendingAccesses::new(function, loops, &self.writes, THREADGROUP.is_barrier);
        writes.for_each_point(
            |_| false,
            |(block, position), pending| {
                if let Some(&load) = function[block].insts.get(position)
                    && let Op::Load(_) = function[load].op
                {
                    let origin = self.origins.of(function[load].args[0]);
                    let is_race_free = !origin.is_unknown
                        && origin.roots.iter().all(no_other_group_writes)
                        && !(pending.keys()).any(|&write| self.may_share_object([load, write]));
                    racy.extend((!is_race_free).then_some(load));
                }
            },
        );
        racy
    }
}
