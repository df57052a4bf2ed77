//! `NSURL`, for files.

use std::path::{self as std_path, Path};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::{Text, path};
use crate::bridge::{Builder, Held, Id, class};
use crate::report::{Result, refuse};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_')
    .remove(b'~');

pub struct Url(Text);

impl Default for Url {
    fn default() -> Self {
        Self(Text::new(""))
    }
}

impl Url {
    pub fn of_file(file: &str) -> Self {
        let absolute =
            std_path::absolute(file).map_or_else(|_| file.to_owned(), |it| path::text(&it));
        Self(Text::new(path::joined([&*absolute])))
    }

    pub fn path(&self) -> &Path {
        self.0.as_path()
    }

    /// A nil URL is one that leads nowhere.
    pub fn or_empty(url: &Option<Id<Self>>) -> &Path {
        url.as_ref().map_or(Path::new(""), |url| url.path())
    }

    /// A text without a scheme is a path, which programs pass here by mistake and Metal accepts.
    fn parse(text: Text) -> Result<Self> {
        let file = match text.split_once("://") {
            Some(("file", rest)) => rest.strip_prefix("localhost").unwrap_or(rest),
            Some((scheme, _)) => {
                refuse!("anymetal has only the URLs of files, and not those of `{scheme}`")
            }
            None => &text,
        };
        Ok(Self::of_file(&percent_decode_str(file).decode_utf8_lossy()))
    }
}

class!(NSURL holds Url, define);

fn define(class: &mut Builder<Url>) {
    let url = |file: String| Id::new(Url::of_file(&file));
    class.allocatable();
    class.copies(|this: Id| this);
    class.constructor("initFileURLWithPath:", "fileURLWithPath:", |file: Text| {
        Url::of_file(&file)
    });
    class.constructor(
        "initFileURLWithPath:isDirectory:",
        "fileURLWithPath:isDirectory:",
        |file: Text, _: bool| Url::of_file(&file),
    );
    class.constructor("initWithString:", "URLWithString:", Url::parse);
    class.method("path", |this: &Url| Held(this.0.clone()));
    class.method("fileSystemRepresentation", |this: &Url| this.0.c_string());
    class.methods(&["absoluteString", "description"], |this: &Url| {
        format!("file://{}", utf8_percent_encode(&this.0, ESCAPED))
    });
    class.method("isFileURL", |_: &Url| true);
    class.method("isEqual:", |this: &Url, other: Option<Id>| {
        other.is_some_and(|other| {
            other
                .payload::<Url>()
                .is_some_and(|other| *other.0 == *this.0)
        })
    });
    class.method("hash", |this: &Url| this.0.len());
    class.method("lastPathComponent", |this: &Url| {
        path::last_component(&this.0)
    });
    class.method("pathExtension", |this: &Url| path::extension(&this.0));
    class.method("URLByDeletingLastPathComponent", move |this: &Url| {
        url(path::parent(&this.0))
    });
    class.method(
        "URLByAppendingPathComponent:",
        move |this: &Url, last: Text| url(path::joined([&*this.0, &*last])),
    );
    class.method(
        "URLByAppendingPathExtension:",
        move |this: &Url, extension: Text| url(format!("{}.{}", &*this.0, &*extension)),
    );
}
