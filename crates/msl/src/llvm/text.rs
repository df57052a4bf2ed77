//! Parses annotations, debug information and operands, as LLVM prints them.

use anymetal_ir::llvm::Index;
use anymetal_reflect::Location;
use rustc_hash::FxHashMap;

use crate::rewrite::PREFIX;
use crate::sources::Sources;

/// Splits text at the commas that are outside brackets and quotes.
pub(crate) fn split(text: &str) -> impl Iterator<Item = &str> {
    let (mut depth, mut is_quoted) = (0, false);
    let is_separator = move |character| {
        match character {
            '"' => is_quoted = !is_quoted,
            '(' | '[' | '{' if !is_quoted => depth += 1,
            ')' | ']' | '}' if !is_quoted => depth -= 1,
            _ => {}
        }
        character == ',' && depth == 0 && !is_quoted
    };
    text.split(is_separator)
        .map(str::trim)
        .filter(|item| !item.is_empty())
}

/// The text between the first `open` and the last `close`.
pub(crate) fn between<'t>(text: &'t str, open: &str, close: &str) -> &'t str {
    let inner = text
        .split_once(open)
        .and_then(|(_, rest)| rest.rsplit_once(close));
    inner.map_or("", |(inner, _)| inner)
}

/// The contents of the first string in `text`.
pub(crate) fn string(text: &str) -> String {
    let mut rest = text.split('"').nth(1).unwrap_or_default().as_bytes();
    let mut bytes = Vec::new();
    let digit = |byte: &u8| char::from(*byte).to_digit(16).unwrap_or(0) as u8;
    loop {
        let (byte, after) = match rest {
            [b'\\', b'\\', after @ ..] => (b'\\', after),
            [b'\\', high, low, after @ ..] => (digit(high) << 4 | digit(low), after),
            [byte, after @ ..] => (*byte, after),
            [] => {
                return String::from_utf8_lossy(&bytes)
                    .trim_end_matches('\0')
                    .to_owned();
            }
        };
        bytes.push(byte);
        rest = after;
    }
}

/// The symbol in a constant such as `ptr @name`.
pub(crate) fn symbol(constant: &str) -> Option<&str> {
    let (_, name) = constant.split_once('@')?;
    name.trim_start_matches('"').split(['"', ' ']).next()
}

/// The string that a constant points to.
pub(crate) fn pointed_string(index: &Index, constant: &str) -> Option<String> {
    Some(
        index
            .global(symbol(constant)?)?
            .split_once(" c\"")
            .map_or_else(String::new, |(_, rest)| string(&format!("\"{rest}"))),
    )
}

/// The values and symbols that a line names, each with its `%` or `@`.
pub(crate) fn names(line: &str) -> impl Iterator<Item = &str> {
    line.split([' ', ',', '(', ')', '[', ']'])
        .filter(|word| word.starts_with(['%', '@']) && !word.starts_with("%\""))
}

/// The symbol and the arguments of a call, unless it is through a pointer.
pub(crate) fn callee(call: &str) -> Option<(&str, &str)> {
    let (_, rest) = call.split_once(" @")?;
    let (symbol, arguments) = rest.split_once('(')?;
    (!symbol.contains([' ', ')']))
        .then_some((symbol.trim_matches('"'), arguments.rsplit_once(')')?.0))
}

/// One of the rewriter's `annotate` attributes.
pub(crate) struct Annotation<'t> {
    pub name: String,
    /// Constants with their types, such as `i32 4`.
    pub arguments: Vec<&'t str>,
}

impl Annotation<'_> {
    pub fn integer(&self, position: usize) -> Option<u32> {
        self.arguments
            .get(position)?
            .strip_prefix('i')?
            .split_once(' ')?
            .1
            .parse()
            .ok()
    }
}

/// Each annotated function with its annotations, oldest first.
pub(crate) fn annotations<'t>(index: &Index<'t>) -> Vec<(&'t str, Vec<Annotation<'t>>)> {
    let table = between(
        index.global("llvm.global.annotations").unwrap_or_default(),
        "] [",
        "]",
    );
    let read = |row: &'t str| {
        let fields: Vec<_> = split(between(row, "} {", "}")).collect();
        let [function, name, _file, _line, arguments] = fields[..] else {
            return None;
        };
        let arguments = symbol(arguments)
            .and_then(|symbol| index.global(symbol))
            .unwrap_or_default();
        let arguments = match arguments.contains("} zeroinitializer") {
            true => split(between(arguments, "{", "}"))
                .map(|_| "i32 0")
                .collect(),
            false => split(between(arguments, "} {", "}")).collect(),
        };
        Some((
            symbol(function)?,
            Annotation {
                name: pointed_string(index, name)?
                    .strip_prefix(PREFIX)?
                    .to_owned(),
                arguments,
            },
        ))
    };
    let mut positions = FxHashMap::default();
    let mut functions = Vec::new();
    for (function, annotation) in split(table).filter_map(read) {
        let position = *positions.entry(function).or_insert_with(|| {
            functions.push((function, Vec::new()));
            functions.len() - 1
        });
        functions[position].1.push(annotation);
    }
    functions
}

/// A node of debug information.
#[derive(Clone, Copy)]
pub(crate) struct Node<'i, 't> {
    index: &'i Index<'t>,
    pub id: &'t str,
    text: &'t str,
}

impl<'i, 't> Node<'i, 't> {
    pub fn new(index: &'i Index<'t>, id: &'t str) -> Option<Self> {
        Some(Self {
            index,
            id,
            text: index.metadata(id)?,
        })
    }

    pub fn field(self, key: &str) -> Option<&'t str> {
        split(between(self.text, "(", ")"))
            .find_map(|field| field.strip_prefix(key)?.strip_prefix(": "))
    }

    pub fn text(self, key: &str) -> String {
        string(self.field(key).unwrap_or_default())
    }

    /// A field that LLVM leaves out when it is zero.
    pub fn number(self, key: &str) -> u64 {
        self.field(key)
            .and_then(|text| text.rsplit(' ').next()?.parse().ok())
            .unwrap_or(0)
    }

    pub fn child(self, key: &str) -> Option<Self> {
        Self::new(self.index, self.field(key)?)
    }

    pub fn children(self, key: &str) -> impl Iterator<Item = Self> {
        let list = self
            .child(key)
            .map_or("", |list| between(list.text, "{", "}"));
        split(list).filter_map(move |id| Self::new(self.index, id))
    }

    pub fn tag(self) -> &'t str {
        self.field("tag")
            .unwrap_or_default()
            .trim_start_matches("DW_TAG_")
    }

    pub fn has_flag(self, flag: &str) -> bool {
        self.field("flags")
            .is_some_and(|flags| flags.contains(flag))
    }

    /// The parameters of a function, in order.
    pub fn parameters(self) -> Vec<Self> {
        let mut parameters: Vec<_> = (self.children("retainedNodes"))
            .filter(|node| node.number("arg") > 0)
            .collect();
        parameters.sort_by_key(|node| node.number("arg"));
        parameters
    }

    /// The name of its file.
    pub fn file(self) -> String {
        let file = self
            .child("file")
            .or_else(|| self.child("scope")?.child("file"));
        file.map(|file| file.text("filename")).unwrap_or_default()
    }

    /// Its line in the source, pointing at `word` if that stands there.
    pub fn locate(self, sources: &Sources, word: &str) -> Location {
        sources.locate_word(&self.file(), self.number("line") as u32, word)
    }

    /// The name with its namespaces and classes.
    pub fn qualified_name(self) -> String {
        let scopes = std::iter::successors(Some(self), |node| node.child("scope"));
        let mut names: Vec<_> = scopes
            .map(|node| node.text("name"))
            .filter(|name| !name.is_empty())
            .collect();
        names.reverse();
        names.join("::")
    }
}
