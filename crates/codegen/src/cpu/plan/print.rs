//! A plan as text, for people and for filetests.
//!
//! ```text
//! lanes: width 16, parts 4, chunks 4
//! b0:
//!   load float from x: contiguous, guarded
//!   branch: divergent
//! b1: masked
//!   store float to y: scatter, masked, guarded
//! ```

use std::fmt::{self, Display, Formatter};

use anymetal_ir::{Block, Op, Terminator, Value};

use super::{
    AccessGroup, AddressMode, Form, Indexing, Lanes, Panel, Place, Plan, PrefetchedLines,
    StrideProof,
};
use crate::analysis::accessed_object;

impl Display for Plan<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let function = self.function();
        writeln!(f, "{}", self.lanes())?;
        if self.optimizes_for_size {
            writeln!(f, "optimised for size")?;
        }
        for (local, layout) in self.locals.iter() {
            match layout.granule {
                Some(granule) => writeln!(f, "local {local}: interleaved every {granule} bytes")?,
                None => writeln!(f, "local {local}: not interleaved")?,
            }
        }
        let spilled =
            (function.values.keys()).filter(|&value| self.values.place(value) == Place::Frame);
        for value in spilled {
            writeln!(f, "spilled across a barrier: {}", function[value].ty)?;
        }
        self.write_streams(f)?;
        (function.layout.iter()).try_for_each(|&block| self.write_block(f, block))
    }
}

impl Plan<'_> {
    fn write_streams(&self, f: &mut Formatter) -> fmt::Result {
        for scope in self.streams.prefetch_scopes() {
            let unit = scope.around.map_or("threadgroups", |_| "iterations");
            for parts in scope.prefetches.chunk_by(|a, b| a.access == b.access) {
                let (name, distance) = (self.object_of(parts[0].access), scope.distance);
                let counts = parts.iter().map(|part| match &part.lines {
                    PrefetchedLines::At(distances) => Some(distances.len()),
                    PrefetchedLines::Segments => None,
                });
                let what = match counts.sum::<Option<usize>>() {
                    Some(lines) => format!("lines {lines}"),
                    None => "segments".to_owned(),
                };
                writeln!(
                    f,
                    "prefetch {name} for later {unit}: {what}, distance {distance}"
                )?;
            }
        }
        for &(global, _) in self.streams.non_temporal_buffers() {
            let name = &self.kernel.globals()[global].name;
            writeln!(f, "non-temporal if huge: {name}")?;
        }
        Ok(())
    }

    fn write_block(&self, f: &mut Formatter, block: Block) -> fmt::Result {
        let (data, values) = (&self.function()[block], &self.values);
        let is_header = self.kernel.loops().iter().any(|each| each.header == block);
        let notes = [
            (is_header, "loop"),
            (self.kernel.is_cold(block), "cold"),
            (values.is_masked(block), "masked"),
            (values.chunk_reconverges_at(block), "reconverges"),
            (
                self.runs(block).iter().any(|run| run.is_by_part),
                "part by part",
            ),
        ];
        writeln!(
            f,
            "{}",
            format!("{block}: {}", listed(&notes).join(", ")).trim_end()
        )?;
        for &value in &data.insts {
            if let Some(group) = self.accesses.led_by(value) {
                self.write_access(f, block, group)?;
            } else if let Some(work) = self.tiles.work_at(value) {
                for Panel { chains, steps } in &work.panels {
                    writeln!(f, "  products: {} chains of {steps}", chains.len())?;
                }
            } else if self.function()[value].op == Op::Barrier {
                let effect = values.resumes_at(block).map_or("no code", |_| "suspends");
                writeln!(f, "  barrier: {effect}")?;
            }
        }
        match data.terminator {
            Terminator::Branch(condition, _) if values.is_chunk_uniform(condition) => {
                writeln!(f, "  branch: uniform")
            }
            Terminator::Branch(..) => writeln!(f, "  branch: divergent"),
            _ => Ok(()),
        }
    }

    fn write_access(&self, f: &mut Formatter, block: Block, group: &AccessGroup) -> fmt::Result {
        let leader = group.leader();
        let (inst, ty) = (
            &self.function()[leader],
            self.function().accessed_type(leader),
        );
        let (verb, preposition, irregular) = match inst.op {
            Op::Load(_) => ("load", "from", "gather"),
            Op::Store(_) => ("store", "to", "scatter"),
            _ => ("atomic", "on", "per lane"),
        };
        let count = match group.members.len() {
            1 => String::new(),
            count => format!("{count} x "),
        };
        write!(
            f,
            "  {verb} {count}{ty} {preposition} {}: ",
            self.object_of(leader)
        )?;
        match &group.form {
            Form::Hoisted => write!(f, "hoisted"),
            Form::Uniform => write!(f, "uniform"),
            Form::Broadcast(proof) => write!(f, "broadcast{proof}"),
            Form::Contiguous(proof) => write!(f, "contiguous{proof}"),
            Form::Strided(strided) => write!(f, "strided by {}{}", strided.stride, strided.proof),
            Form::Coalesced(coalesced) => write!(
                f,
                "coalesced into {} segments{}",
                coalesced.footprints[0].segments.len(),
                coalesced.proved_offsets.as_ref().map_or("", |_| ", proved")
            ),
            Form::Butterfly { .. } => write!(f, "butterfly"),
            Form::Gather => match self.address_mode(leader) {
                AddressMode::Offset32 { .. } | AddressMode::Uniform => write!(f, "{irregular}"),
                AddressMode::Offset64 { .. } => write!(f, "{irregular} (64-bit offsets)"),
                AddressMode::Absolute => write!(f, "{irregular} (absolute addresses)"),
            },
            Form::Interleaved { indexing, .. } => match indexing {
                Indexing::Uniform => write!(f, "interleaved (one row)"),
                Indexing::Select => write!(f, "interleaved (select among rows)"),
                Indexing::Gather => write!(f, "interleaved ({irregular})"),
            },
            Form::Scalar => write!(f, "scalar"),
            Form::AggregatedAtomic => write!(f, "aggregated"),
            Form::PerLane => write!(f, "per lane"),
        }?;
        let is_in_block = !matches!(group.form, Form::Hoisted);
        let notes = [
            (group.flags.atomic, "atomic"),
            (group.flags.volatile, "volatile"),
            (is_in_block && self.values.is_masked(block), "masked"),
            (inst.guard.is_some(), "guarded"),
        ];
        (listed(&notes).iter()).try_for_each(|note| write!(f, ", {note}"))?;
        writeln!(f)
    }

    fn object_of(&self, access: Value) -> String {
        match accessed_object(self.function(), access) {
            Op::Global(global) => self.kernel.globals()[global].name.clone(),
            Op::Local(local) => local.to_string(),
            _ => "(pointer)".to_owned(),
        }
    }
}

impl Display for Lanes {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Self {
            width,
            parts,
            chunks,
        } = self;
        write!(f, "lanes: width {width}, parts {parts}, chunks {chunks}")
    }
}

impl Display for StrideProof {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Linear => "",
            Self::Wrapping { .. } => " (32-bit index)",
            Self::Speculated { .. } => " (speculated)",
        })
    }
}

fn listed<'a>(notes: &[(bool, &'a str)]) -> Vec<&'a str> {
    (notes.iter().filter(|note| note.0).map(|note| note.1)).collect()
}
