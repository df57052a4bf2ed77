//! Runs a dispatch under the profiler or the tracer, and adds the source's text and types.

use std::collections::{BTreeMap, HashMap};

use anymetal_interpreter::{self as interpreter, Annotations, Launch, Profiler, Target, Tracer};
use anymetal_ir::{self as ir, Position, Unsupported};
use anymetal_msl::Unit;
use anymetal_reflect::{Location, Parameter};

use super::annotations::is_reference;
use super::assignments::assignments;
use crate::{Error, LineCounts, Observation, Observed, Result, Visit};

/// How many lines a profile shows on each side of those that ran.
const CONTEXT: u32 = 3;

pub(super) enum Observer {
    Profiler(Profiler),
    Tracer(Tracer, [u32; 3], usize),
}

impl Observer {
    pub(super) fn new(
        kernel: &ir::Kernel,
        observation: Observation,
        annotations: &Annotations,
    ) -> std::result::Result<Self, Unsupported> {
        Ok(match observation {
            Observation::Profile => Self::Profiler(Profiler::new(kernel, annotations)?),
            Observation::Trace { thread, limit } => {
                Self::Tracer(Tracer::new(kernel, annotations)?, thread, limit)
            }
        })
    }

    pub(super) fn run(
        &self,
        launch: &Launch,
        unit: &Unit,
        parameters: &[Parameter],
    ) -> Result<(Observed, Option<interpreter::Fault>)> {
        let mut observed = Observed::default();
        let fault = match *self {
            Self::Profiler(ref profiler) => {
                let (lines, fault) = profiler.run(launch);
                observed.lines = with_context(lines, unit);
                fault
            }
            Self::Tracer(ref tracer, thread, limit) => {
                if (0..3).any(|axis| thread[axis] >= launch.grid_size[axis]) {
                    return Err(Error::Argument(format!(
                        "there is no thread {thread:?} in a grid of {:?}",
                        launch.grid_size
                    )));
                }
                let trace = tracer.run(launch, thread, limit);
                observed.visits = describe(trace.visits, unit, parameters);
                observed.is_cut_short = !trace.is_complete;
                trace.fault
            }
        };
        Ok((observed, fault))
    }
}

fn with_context(lines: Vec<(Position, LineCounts)>, unit: &Unit) -> Vec<(Location, LineCounts)> {
    let mut shown = BTreeMap::new();
    for (Position { file, line, .. }, counts) in lines {
        for near in line.saturating_sub(CONTEXT).max(1)..=line.saturating_add(CONTEXT) {
            shown.entry((file.clone(), near)).or_default();
        }
        shown.insert((file, line), counts);
    }
    let column = 0;
    let locate =
        |((file, line), counts)| (unit.locate(&Position { file, line, column }, ""), counts);
    let exists = |(location, counts): &(Location, LineCounts)| {
        location.text.is_some() || *counts != LineCounts::default()
    };
    shown.into_iter().map(locate).filter(exists).collect()
}

fn describe(visits: Vec<interpreter::Visit>, unit: &Unit, parameters: &[Parameter]) -> Vec<Visit> {
    let writes = visits.iter().flat_map(|visit| &visit.writes);
    let mut nodes = Vec::from_iter(writes.filter_map(|write| match write.target {
        Target::Variable(node) => Some(node),
        Target::Binding(_) => None,
    }));
    nodes.sort_unstable();
    nodes.dedup();
    let variables: HashMap<_, _> = nodes.iter().copied().zip(unit.variables(&nodes)).collect();

    let (mut described, mut lines) = (Vec::<Visit>::new(), HashMap::new());
    for interpreter::Visit {
        position,
        depth,
        mut writes,
    } in visits
    {
        if position.is_none() {
            // Parameters are numbered in their order.
            writes.sort_by_key(|write| write.target);
        }
        let mut add = |location: &Location, found: Vec<_>, may_continue: bool| {
            let is_same = |last: &&mut Visit| {
                let Location { file, line, .. } = &last.location;
                may_continue && (file, *line, last.depth) == (&location.file, location.line, depth)
            };
            match described.last_mut().filter(is_same) {
                Some(last) => last.assignments.extend(found),
                None => described.push(Visit {
                    location: location.clone(),
                    depth,
                    assignments: found,
                }),
            }
        };
        let line = position.map(|position| {
            let entry = lines.entry((position.file.clone(), position.line));
            &*entry.or_insert_with(|| unit.locate(&position, ""))
        });
        if let Some(line) = line {
            add(line, Vec::new(), false);
        }
        // The names that the front end makes up start like this.
        for write in writes.iter().filter(|write| !write.name.starts_with("__")) {
            let (data_type, is_pointer, declaration) = match write.target {
                Target::Variable(node) => match &variables[&node] {
                    Some(it) => (&it.data_type, false, Some(&it.location)),
                    None => continue,
                },
                Target::Binding(position) => match parameters.get(position) {
                    Some(it) => (&it.element, !is_reference(it), None),
                    None => continue,
                },
            };
            let found = assignments(write, data_type, is_pointer);
            // A parameter gets its value on the line that declares it.
            if let Some(location) = line
                .or(declaration)
                .filter(|it| it.line > 0 && !found.is_empty())
            {
                add(location, found, true);
            }
        }
    }
    described
}
