//! Source lines, variable names and loop hints, from metadata.

use super::Reader;
use super::cursor::{Cursor, unescape};
use crate::{File, Location, Unroll};

impl<'t> Reader<'_, 't> {
    fn field(&self, node: &str, key: &str) -> Option<&'t str> {
        Cursor::new(self.index.metadata.get(node)?).after(key)
    }

    fn text_field(&self, node: &str, key: &str) -> Option<String> {
        let bytes = unescape(self.field(node, key)?);
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// The location that a statement's `!dbg` names.
    pub(super) fn location(&mut self, statement: &str) -> Option<Location> {
        let node = attachment(statement, "!dbg ")?;
        let number = |key| self.field(node, key).and_then(|text| text.parse().ok());
        let (line, column) = (number("line").filter(|&line| line > 0)?, number("column"));
        Some(Location {
            file: self.file_of_scope(self.field(node, "scope")?)?,
            line,
            column: column.unwrap_or(0),
        })
    }

    /// Where the variable that a statement allocates is declared, from the function's text.
    pub(super) fn declaration_location(&mut self, text: &str, statement: &str) -> Option<Location> {
        let record = format!("#dbg_declare(ptr {},", Cursor::new(statement).next());
        let (_, node) = text
            .split_once(&record)?
            .1
            .lines()
            .next()?
            .rsplit_once(' ')?;
        self.location(&format!("!dbg {node}"))
    }

    fn file_of_scope(&mut self, scope: &'t str) -> Option<File> {
        if let Some(&file) = self.scopes.get(scope) {
            return Some(file);
        }
        let name = self.text_field(self.field(scope, "file")?, "filename")?;
        let known = self.module.files.iter().find(|file| *file.1 == name);
        let known = known.map(|(file, _)| file);
        let file = known.unwrap_or_else(|| self.module.files.push(name));
        self.scopes.insert(scope, file);
        Some(file)
    }

    /// The name in a variable's node.
    pub(super) fn variable_name(&self, node: &str) -> Option<String> {
        self.text_field(node, "name")
    }

    /// Whether a variable's node is that of a parameter.
    pub(super) fn is_parameter(&self, node: &str) -> bool {
        self.field(node, "arg").is_some()
    }

    /// The node of the global with this definition.
    pub(super) fn global_node(&self, definition: &str) -> Option<&'t str> {
        self.field(attachment(definition, "!dbg ")?, "var")
    }

    /// What a branch's `!llvm.loop` asks of its loop.
    pub(super) fn unroll_request(&self, statement: &str) -> Option<Unroll> {
        let properties = self
            .index
            .metadata
            .get(attachment(statement, "!llvm.loop ")?)?;
        properties.split([',', '{', '}']).find_map(|node| {
            let property = self.index.metadata.get(node.trim())?;
            let (_, request) = property.split_once("\"llvm.loop.unroll.")?;
            match request.split_once('"')? {
                ("disable", _) => Some(Unroll::Never),
                ("enable", _) => Some(Unroll::Enable),
                ("full", _) => Some(Unroll::Full),
                ("count", rest) => Cursor::new(rest).after("i32")?.parse().ok().map(Unroll::By),
                _ => None,
            }
        })
    }
}

pub(super) fn node_number(node: &str) -> Option<u32> {
    node.strip_prefix('!')?.parse().ok()
}

fn attachment<'t>(statement: &'t str, key: &str) -> Option<&'t str> {
    Some(Cursor::new(statement.rsplit_once(key)?.1).next())
}
