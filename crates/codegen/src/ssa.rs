//! Puts variables into SSA form, and repairs that form after the control flow has changed.

use anymetal_ir::{Block, Cfg, Function, SecondaryMap, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::{DefiningBlocks, Loops};

/// The dominance frontiers of a function whose blocks are all reachable.
pub struct Frontiers {
    cfg: Cfg,
    frontiers: SecondaryMap<Block, Vec<Block>>,
}

impl Frontiers {
    pub fn new(function: &Function) -> Self {
        let cfg = Cfg::new(function);
        let mut frontiers: SecondaryMap<Block, Vec<Block>> = SecondaryMap::new();
        for &block in cfg.order() {
            for &predecessor in cfg.predecessors(block) {
                let mut runner = Some(predecessor);
                while let Some(above) = runner.filter(|_| runner != cfg.dominator(block))
                    && frontiers[above].last() != Some(&block)
                {
                    frontiers[above].push(block);
                    runner = cfg.dominator(above);
                }
            }
        }
        Self { cfg, frontiers }
    }

    /// A variable that has these values at the ends of these blocks, and zero before any.
    /// Blocks in `merges` take it as a parameter even if only one definition reaches them.
    pub fn variable(
        &self,
        ty: Type,
        at_ends: FxHashMap<Block, Value>,
        merges: &[Block],
    ) -> Variable<'_> {
        let mut pending: Vec<Block> = at_ends.keys().chain(merges).copied().collect();
        let mut merges: FxHashSet<Block> = merges.iter().copied().collect();
        while let Some(block) = pending.pop() {
            pending.extend(
                self.frontiers[block]
                    .iter()
                    .filter(|&&merge| merges.insert(merge)),
            );
        }
        Variable {
            cfg: &self.cfg,
            ty,
            at_ends,
            merges,
            at_starts: FxHashMap::default(),
        }
    }
}

/// One variable's definitions. Parameters are added only where its value is asked for.
pub struct Variable<'f> {
    cfg: &'f Cfg,
    ty: Type,
    at_ends: FxHashMap<Block, Value>,
    merges: FxHashSet<Block>,
    at_starts: FxHashMap<Block, Value>,
}

impl Variable<'_> {
    /// Its value where a block starts.
    pub fn at_start(&mut self, function: &mut Function, block: Block) -> Value {
        let mut unfilled = Vec::new();
        let value = self.look_up(function, block, &mut unfilled);
        while let Some(merge) = unfilled.pop() {
            let count = function[merge].params.len();
            for &from in self.cfg.predecessors(merge) {
                let passed = match self.at_ends.get(&from) {
                    Some(&value) => value,
                    None => self.look_up(function, from, &mut unfilled),
                };
                for edge in function[from].terminator.edges_mut() {
                    if edge.target == merge && edge.args.len() < count {
                        edge.args.push(passed);
                    }
                }
            }
        }
        value
    }

    fn look_up(
        &mut self,
        function: &mut Function,
        mut block: Block,
        unfilled: &mut Vec<Block>,
    ) -> Value {
        let mut path = Vec::new();
        let value = loop {
            if let Some(&value) = self.at_starts.get(&block) {
                break value;
            }
            path.push(block);
            if self.merges.contains(&block) {
                unfilled.push(block);
                break function.add_param(block, self.ty);
            }
            let Some(dominator) = self.cfg.dominator(block) else {
                break function.constant(self.ty, 0);
            };
            if let Some(&value) = self.at_ends.get(&dominator) {
                break value;
            }
            block = dominator;
        };
        self.at_starts
            .extend(path.into_iter().map(|block| (block, value)));
        value
    }
}

/// Makes every definition dominate its uses again. A path that misses one gives zero.
pub fn repair(function: &mut Function) {
    crate::passes::remove_unreachable(function);
    let frontiers = Frontiers::new(function);
    let is_broken = |def_block, user| !frontiers.cfg.dominates(def_block, user);
    redirect_uses(function, &frontiers, is_broken, |_| (Vec::new(), None));
}

/// Lets the uses outside two copies of a region see whichever copy ran.
pub fn merge_copies(function: &mut Function, region: &[Block], copy: &crate::passes::Copies) {
    let frontiers = Frontiers::new(function);
    let region: FxHashSet<Block> = region.iter().copied().collect();
    let leaves = |def_block, user| region.contains(&def_block) && !region.contains(&user);
    redirect_uses(function, &frontiers, leaves, |(value, def_block)| {
        (Vec::new(), Some((copy.block(def_block), copy.value(value))))
    });
}

/// Puts a function into loop-closed SSA form. Lanes may leave a loop in different iterations, so a
/// value that is uniform inside it can vary outside, and needs a second name there.
///
/// **Needs** a canonical function. **Leaves** each value that outlives its loop as the argument of
/// an exit.
pub fn form_lcssa(function: &mut Function, loops: &Loops) {
    let frontiers = Frontiers::new(function);
    let exits: Vec<Vec<Block>> = loops
        .iter()
        .map(|each| each.exits(function, loops))
        .collect();
    let leaves = |def_block, user| {
        loops
            .innermost(def_block)
            .is_some_and(|each| !loops.contains(each, user))
    };
    redirect_uses(function, &frontiers, leaves, |(_, def_block)| {
        let around = loops.around(def_block).flat_map(|each| &exits[each.index]);
        (around.copied().collect(), None)
    });
}

/// Treats each value that has a use for which `needs(def_block, user)` holds as a variable.
/// `extras` gives its forced merges and a second definition.
fn redirect_uses(
    function: &mut Function,
    frontiers: &Frontiers,
    needs: impl Fn(Block, Block) -> bool,
    extras: impl Fn((Value, Block)) -> (Vec<Block>, Option<(Block, Value)>),
) {
    let definitions = DefiningBlocks::new(function);
    let mut uses = Vec::new();
    for &user in &function.layout {
        let defined = function
            .uses_in(user)
            .filter_map(|value| Some((value, definitions.of(value)?)));
        uses.extend(
            defined
                .filter(|&(_, def_block)| needs(def_block, user))
                .map(|def| (def, user)),
        );
    }
    uses.sort_unstable();
    uses.dedup();

    // An argument that a later variable adds is already right, so remember how many there were.
    let argument_counts: FxHashMap<Block, Vec<usize>> = (uses.iter())
        .map(|&(_, user)| {
            (
                user,
                function[user]
                    .terminator
                    .edges()
                    .iter()
                    .map(|edge| edge.args.len())
                    .collect(),
            )
        })
        .collect();
    let mut replacements = FxHashMap::default();
    for of_one_value in uses.chunk_by(|a, b| a.0 == b.0) {
        let (value, def_block) = of_one_value[0].0;
        let (merges, second) = extras((value, def_block));
        let at_ends = [(def_block, value)].into_iter().chain(second).collect();
        let mut variable = frontiers.variable(function[value].ty, at_ends, &merges);
        for &(_, user) in of_one_value {
            replacements.insert((user, value), variable.at_start(function, user));
        }
    }
    for (user, counts) in argument_counts {
        let edges = function[user].terminator.edges_mut().iter_mut().zip(counts);
        let added: Vec<_> = edges
            .map(|(edge, count)| edge.args.split_off(count))
            .collect();
        function.map_uses_in(user, |value| {
            *replacements.get(&(user, value)).unwrap_or(&value)
        });
        for (edge, added) in function[user].terminator.edges_mut().iter_mut().zip(added) {
            edge.args.extend(added);
        }
    }
}
