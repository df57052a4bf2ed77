//! Shows the user's lines as comments in generated code, in place of the marks and the debug
//! directives that carried them there.

use std::cell::RefCell;
use std::collections::HashMap;

use anymetal_ir::llvm::LineMark;
use anymetal_ir::{File, Module, PrimaryMap};
use anymetal_msl::Unit;

/// A line is shown wherever its code resumes, so a very long one is cut to this many characters.
const MAX_SHOWN: usize = 160;

/// How lines start that LLVM adds to assembly or PTX only for debug information.
const DEBUG_ONLY: [&str; 8] = [
    "\t.section\t.debug_",
    "\t.file\t1 ",
    "\t.cfi_",
    ".Lfunc_begin",
    ".Ltmp",
    "$L__func_begin",
    "$L__func_end",
    "$L__tmp",
];

/// The lines of one kernel's source.
pub(crate) struct SourceLines<'a> {
    unit: &'a Unit,
    files: PrimaryMap<File, String>,
    /// NVIDIA's assembler refuses other characters, even in comments.
    is_ascii: bool,
    comments: RefCell<HashMap<LineMark, String>>,
}

impl<'a> SourceLines<'a> {
    pub(crate) fn new(unit: &'a Unit, module: &Module, is_ascii: bool) -> Self {
        Self {
            unit,
            files: module.files.clone(),
            is_ascii,
            comments: RefCell::default(),
        }
    }

    /// `code` with a comment wherever the line changes.
    pub(crate) fn interleave(&self, code: &str) -> String {
        let (mut out, mut shown, mut current) = (String::new(), None, None);
        let has_directives = code.contains("\t.loc\t");
        for line in code.lines() {
            if let Some(mark) = directive(line) {
                current = Some(mark);
                continue;
            }
            if has_directives && DEBUG_ONLY.iter().any(|start| line.starts_with(start)) {
                continue;
            }
            // No line runs on from one function into the next.
            if line == "}" || line.starts_with(".Lfunc_end") {
                (shown, current) = (None, None);
            }
            let (line, mark) = LineMark::split_off(line);
            let is_instruction = line.starts_with('\t') && !line.starts_with("\t.");
            let (leader, mark) = match mark {
                Some(_) => ("  ; ", mark),
                None => ("\t// ", current.filter(|_| is_instruction)),
            };
            if let Some(mark) = mark.filter(|&mark| shown.replace(mark) != Some(mark)) {
                let mut comments = self.comments.borrow_mut();
                let comment = comments.entry(mark).or_insert_with(|| self.comment(mark));
                out.extend([leader, comment, "\n"]);
            }
            out.extend([line, "\n"]);
        }
        out
    }

    fn comment(&self, mark: LineMark) -> String {
        let is_users = |file: &String| !Unit::is_library(file);
        let location = (mark.location()).filter(|at| self.files.get(at.file).is_some_and(is_users));
        let Some(location) = location else {
            return "(no line)".to_owned();
        };
        let place = self.unit.locate(&location.resolve(&self.files), "");
        let text = place.text.unwrap_or_default();
        let mut shown = String::from_iter(text.trim().chars().take(MAX_SHOWN));
        // A backslash at the end would make a preprocessor take the next line into the comment.
        if shown.len() < text.trim().len() || shown.ends_with('\\') {
            shown += " ...";
        }
        let comment = format!("{}:{}  {shown}", place.file, place.line);
        comment
            .trim_end()
            .chars()
            .map(|it| self.spell(it))
            .collect()
    }

    /// Escapes whatever could end a comment, or command a terminal.
    fn spell(&self, letter: char) -> String {
        let is_printable = letter.escape_debug().len() == 1;
        match letter {
            '\t' => " ".to_owned(),
            ' '..='~' => letter.to_string(),
            _ if is_printable && !self.is_ascii => letter.to_string(),
            _ => letter.escape_unicode().to_string(),
        }
    }
}

/// Leaves the library's instructions without places, so that inlining gives them their callers'.
pub(crate) fn forget_library_lines(module: &mut Module) {
    for function in module.functions.values_mut() {
        for inst in function.values.values_mut() {
            inst.location = (inst.location).filter(|at| !Unit::is_library(&module.files[at.file]));
        }
    }
}

/// The mark that a `.loc` directive stands for.
fn directive(line: &str) -> Option<LineMark> {
    let mut numbers = line
        .strip_prefix("\t.loc\t")?
        .split([' ', '\t', ','])
        .skip(1);
    let mut next = || numbers.next()?.parse().ok();
    Some(LineMark::from_debug_info(next()?, next()?))
}
