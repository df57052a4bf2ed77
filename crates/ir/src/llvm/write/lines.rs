//! Carries source lines through LLVM text, for those who read generated code.
//!
//! A [`Writer`](super::Writer) that marks lines ends each instruction with a comment, such as
//! `; at 12:1`, so the text can be cut and rearranged as if it had none. Just before LLVM reads
//! it, [`with_debug_info`] turns the marks into metadata. That has one made-up file, and a *column*
//! stands for the number of the real one.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::{Block, File, Function, Location, SecondaryMap, Terminator, Value};

const MARK: &str = " ; at ";

/// Above the numbers that a writer gives out.
const FIRST_NODE: u32 = 1 << 30;

/// A line of one of a module's files, or else the mark of code that belongs to no one line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LineMark {
    line: u32,
    column: u32,
}

impl LineMark {
    /// The mark of code from this place.
    pub fn of(location: Option<Location>) -> Self {
        location.map_or_else(Self::default, |at| {
            Self::from_debug_info(at.line, at.file.as_u32() + 1)
        })
    }

    /// The mark that became this line and column in [`with_debug_info`].
    pub fn from_debug_info(line: u32, column: u32) -> Self {
        match (line, column) {
            (0, _) | (_, 0) => Self::default(),
            _ => Self { line, column },
        }
    }

    /// The place that it stands for, without a column.
    pub fn location(self) -> Option<Location> {
        Some(Location {
            file: File::from_u32(self.column.checked_sub(1)?),
            line: self.line,
            column: 0,
        })
    }

    /// A line of text without its mark, and the mark if it had one.
    pub fn split_off(text: &str) -> (&str, Option<Self>) {
        let split = || {
            let (code, mark) = text.rsplit_once(MARK).filter(|_| text.starts_with(' '))?;
            let (line, column) = mark.split_once(':')?;
            Some((
                code,
                Self::from_debug_info(line.parse().ok()?, column.parse().ok()?),
            ))
        };
        split().map_or((text, None), |(code, mark)| (code, Some(mark)))
    }

    pub(super) fn append_to(self, text: &mut String) {
        write!(text, "{MARK}{}:{}", self.line, self.column).expect("strings accept all text");
    }
}

/// The mark of each of a function's instructions. The default has none.
#[derive(Debug, Default)]
pub struct LineMarks(SecondaryMap<Value, Option<LineMark>>);

impl LineMarks {
    /// An instruction that a pass added, such as a guard's test, counts as part of its first user,
    /// or else of its neighbour.
    pub fn of(function: &Function) -> Self {
        let mut found = SecondaryMap::new();
        let insts = Vec::from_iter(function.insts());
        for &value in insts.iter().rev() {
            let location = function[value].location.or(found[value]);
            found[value] = location;
            for operand in function[value].operands().filter(|_| location.is_some()) {
                found[operand] = location;
            }
        }
        let mut marks = SecondaryMap::new();
        for &block in &function.layout {
            let insts = &function[block].insts;
            let mut nearest = insts.iter().find_map(|&value| found[value]);
            for &value in insts {
                nearest = function[value].location.or(found[value]).or(nearest);
                marks[value] = Some(LineMark::of(nearest));
            }
        }
        Self(marks)
    }

    /// That of an instruction.
    pub fn of_value(&self, value: Value) -> Option<LineMark> {
        self.0[value]
    }

    /// That of a block's terminator: its condition's, or else that of the last instruction.
    pub fn of_terminator(&self, function: &Function, block: Block) -> Option<LineMark> {
        let of_condition = match function[block].terminator {
            Terminator::Branch(condition, _) => self.0[condition],
            _ => None,
        };
        of_condition.or_else(|| self.0[*function[block].insts.last()?])
    }
}

/// A module whose marks have become debug information. That asks only for `.loc` directives.
pub fn with_debug_info(module: &str) -> String {
    let [file, unit, version, signature, mut last] = [0, 1, 2, 3, 3].map(|it| FIRST_NODE + it);
    let mut nodes = format!(
        "!llvm.dbg.cu = !{{!{unit}}}
!llvm.module.flags = !{{!{version}}}
!{file} = !DIFile(filename: \"marks\", directory: \"\")
!{unit} = distinct !DICompileUnit(language: DW_LANG_C, file: !{file}, isOptimized: true, emissionKind: DebugDirectivesOnly)
!{version} = !{{i32 2, !\"Debug Info Version\", i32 3}}
!{signature} = !DISubroutineType(types: !{{}})
"
    );
    let mut add = |node: String| {
        last += 1;
        nodes += &format!("!{last} = {node}\n");
        last
    };
    let mut out = String::new();
    for item in module.split_inclusive("\n}\n") {
        let is_marked = item.contains(MARK);
        let (mut scope, mut locations) = (None, BTreeMap::new());
        for line in item.lines() {
            let (code, mark) = LineMark::split_off(line);
            // LLVM insists on a location for a call that it could inline.
            let mark = mark.or_else(|| code.contains(" call ").then(LineMark::default));
            if let Some(header) = line.strip_suffix('{').filter(|_| is_marked) {
                let node = scope.insert(add(format!(
                    "distinct !DISubprogram(name: \"kernel\", file: !{file}, type: !{signature}, \
                     unit: !{unit}, spFlags: DISPFlagDefinition | DISPFlagOptimized)"
                )));
                out += &format!("{header}!dbg !{node} {{\n");
            } else if let (Some(scope), Some(mark @ LineMark { line, column })) = (scope, mark) {
                let node = locations.entry(mark).or_insert_with(|| {
                    add(format!(
                        "!DILocation(line: {line}, column: {column}, scope: !{scope})"
                    ))
                });
                out += &format!("{code}, !dbg !{node}\n");
            } else {
                out.extend([line, "\n"]);
            }
        }
    }
    out + &nodes
}
