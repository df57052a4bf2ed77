//! Gives each pointer of known origin its object's base, size and number, and its offset.

use anymetal_ir::{BinaryOp, Builder, Cfg, Function, Op, SecondaryMap, Type, Value};

use super::GuardedObjects;
use crate::analysis::{Origin, Origins};
use crate::passes::prepend_entry;

/// A pointer in parts, all of them values.
#[derive(Clone, Copy, Debug)]
pub struct Traced {
    pub offset: Value,
    pub base: Value,
    pub size: Value,
    /// The size, or zero if the object is read-only.
    pub writable_size: Value,
    pub object: Value,
}

impl Traced {
    const TYPES: [Type; 5] = [Type::I64, Type::Ptr, Type::I64, Type::I64, Type::I32];

    fn parts(self) -> [Value; 5] {
        [
            self.offset,
            self.base,
            self.size,
            self.writable_size,
            self.object,
        ]
    }

    fn from_parts([offset, base, size, writable_size, object]: [Value; 5]) -> Self {
        Self {
            offset,
            base,
            size,
            writable_size,
            object,
        }
    }
}

/// Adds the arithmetic for every pointer; what nobody uses is removed later. `roots` are traced
/// even if the function does not mention them.
pub fn trace(
    function: &mut Function,
    origins: &Origins,
    objects: &GuardedObjects,
    roots: &[Value],
) -> SecondaryMap<Value, Option<Traced>> {
    let mut traced: SecondaryMap<Value, Option<Traced>> = SecondaryMap::new();
    let order = Cfg::new(function).order().to_vec();
    let used = order.iter().flat_map(|&block| function.uses_in(block));
    let mentioned: Vec<Value> = used
        .filter(|&value| origins.of(value).roots.contains(&value))
        .collect();
    let (mut builder, _) = prepend_entry(function);
    for root in mentioned.into_iter().chain(roots.iter().copied()) {
        traced[root].get_or_insert_with(|| objects.describe(&mut builder, root));
    }

    // With one origin only the offset can differ between the pointers that meet.
    let differing = |origin: &Origin| {
        if origin.only().is_some() {
            1
        } else {
            Traced::TYPES.len()
        }
    };
    let is_known = |origin: &&Origin| !origin.is_unknown && !origin.roots.is_empty();
    let mut merged = SecondaryMap::<_, Vec<(usize, usize)>>::new();
    for &block in &order {
        for (position, param) in function[block].params.clone().into_iter().enumerate() {
            let Some(origin) = Some(origins.of(param)).filter(is_known) else {
                continue;
            };
            let mut parts = traced[origin.roots[0]].expect("roots are traced").parts();
            for (part, ty) in parts.iter_mut().zip(Traced::TYPES).take(differing(origin)) {
                *part = function.add_param(block, ty);
            }
            traced[param] = Some(Traced::from_parts(parts));
            merged[block].push((position, differing(origin)));
        }
        let insts = std::mem::take(&mut function[block].insts);
        let mut builder = Builder::new(function, block);
        for value in insts {
            builder.keep(value);
            if is_known(&origins.of(value)) {
                traced[value] = derive(&mut builder, value, &traced);
            }
        }
    }
    for block in order {
        for edge in function[block].terminator.edges_mut() {
            for &(position, count) in &merged[edge.target] {
                let passed = traced[edge.args[position]].expect("its origin is known");
                edge.args.extend(&passed.parts()[..count]);
            }
        }
    }
    traced
}

fn derive(
    builder: &mut Builder,
    pointer: Value,
    traced: &SecondaryMap<Value, Option<Traced>>,
) -> Option<Traced> {
    let inst = builder.function[pointer].clone();
    match (inst.op, &inst.args[..]) {
        (Op::Offset, &[from, bytes]) => {
            let from = traced[from]?;
            let offset = builder.binary(BinaryOp::Add, from.offset, bytes);
            Some(Traced { offset, ..from })
        }
        (Op::Select, &[condition, a, b]) => {
            let (a, b) = (traced[a]?.parts(), traced[b]?.parts());
            Some(Traced::from_parts(std::array::from_fn(|part| {
                match a[part] == b[part] {
                    true => a[part],
                    false => builder.select(condition, a[part], b[part]),
                }
            })))
        }
        _ => None,
    }
}
