//! The methods that treat a string as a path. All but the tilde's look only at the text.

use std::env;
use std::path::{Component, Path, PathBuf};

use super::text::Contents;
use super::{Array, Text};
use crate::bridge::{Builder, Id};
use crate::report::Result;

/// A nil path is one that leads nowhere.
pub fn or_empty(path: &Option<Text>) -> &Path {
    path.as_ref().map_or(Path::new(""), Text::as_path)
}

pub fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

/// Joins the parts with single slashes, and leaves none at the end but a root's.
pub fn joined<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let whole = Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("/");
    let root = if whole.starts_with('/') { "/" } else { "" };
    root.to_owned() + &Vec::from_iter(whole.split('/').filter(|name| !name.is_empty())).join("/")
}

pub fn last_component(path: &str) -> String {
    let path = joined([path]);
    path.rsplit('/')
        .next()
        .filter(|name| !name.is_empty())
        .unwrap_or(&path)
        .to_owned()
}

pub fn parent(path: &str) -> String {
    let path = joined([path]);
    path.rfind('/')
        .map_or("", |slash| &path[..slash.max(1)])
        .to_owned()
}

pub fn extension(path: &str) -> String {
    Path::new(path)
        .extension()
        .map(|extension| text(extension.as_ref()))
        .unwrap_or_default()
}

fn expand_tilde(path: &str) -> String {
    let rest = path
        .strip_prefix('~')
        .filter(|rest| rest.is_empty() || rest.starts_with('/'));
    match rest.zip(env::home_dir()) {
        Some((rest, home)) => joined([&*text(&home), rest]),
        None => joined([path]),
    }
}

/// As on a Mac, `..` is resolved only in an absolute path.
pub fn standardized(path: &str) -> String {
    let (path, mut result) = (PathBuf::from(expand_tilde(path)), PathBuf::new());
    for component in path.components() {
        match component {
            Component::ParentDir if path.is_absolute() => _ = result.pop(),
            Component::CurDir if path.components().count() > 1 => {}
            _ => result.push(component),
        }
    }
    text(&result)
}

pub fn define(class: &mut Builder<Contents>) {
    class.class_method("pathWithComponents:", |_: Id, parts: Id<Array>| {
        let parts = parts
            .items()
            .iter()
            .map(Id::convert)
            .collect::<Result<Vec<Text>>>();
        parts.map(|parts| joined(parts.iter().map(|part| &**part)))
    });
    class.method("isAbsolutePath", |this: Text| this.starts_with(['/', '~']));
    class.method("lastPathComponent", |this: Text| last_component(&this));
    class.method("pathExtension", |this: Text| extension(&this));
    class.method("stringByDeletingLastPathComponent", |this: Text| {
        parent(&this)
    });
    class.method("stringByDeletingPathExtension", |this: Text| {
        text(&Path::new(&joined([&*this])).with_extension(""))
    });
    class.method(
        "stringByAppendingPathComponent:",
        |this: Text, last: Option<Text>| joined([&*this, last.as_deref().unwrap_or("")]),
    );
    class.method(
        "stringByAppendingPathExtension:",
        |this: Text, extension: Text| joined([&*this]) + "." + &extension,
    );
    class.method("stringByExpandingTildeInPath", |this: Text| {
        expand_tilde(&this)
    });
    class.method("stringByStandardizingPath", |this: Text| {
        standardized(&this)
    });
}
