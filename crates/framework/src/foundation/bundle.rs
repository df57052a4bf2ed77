//! `NSBundle`. A bundle is a folder; the main one holds the program.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, ptr};

use super::{Array, Text, Url, path};
use crate::bridge::{Builder, Held, Id, Receiver, class};
use crate::runtime::Class;
use crate::system;

#[derive(Default)]
pub struct Bundle {
    folder: PathBuf,
    executable: Option<PathBuf>,
}

impl Bundle {
    pub fn main() -> Id<Self> {
        static MAIN: LazyLock<Id<Bundle>> =
            LazyLock::new(|| Id::immortal(Bundle::around(env::current_exe().unwrap_or_default())));
        MAIN.clone()
    }

    fn around(executable: PathBuf) -> Self {
        Self {
            folder: executable.parent().map(Path::to_owned).unwrap_or_default(),
            executable: Some(executable),
        }
    }

    fn at(folder: &Path) -> Option<Self> {
        folder.is_dir().then(|| Self {
            folder: folder.to_owned(),
            executable: None,
        })
    }

    /// A bundle that is laid out as on a Mac keeps them in a folder of their own.
    pub fn resources(&self) -> PathBuf {
        Some(self.folder.join("Contents/Resources"))
            .filter(|it| it.is_dir())
            .unwrap_or_else(|| self.folder.clone())
    }

    fn resource(&self, name: Text, extension: Option<Text>) -> Option<String> {
        let extension = extension.as_deref().unwrap_or("").trim_start_matches('.');
        let dot = if extension.is_empty() { "" } else { "." };
        let file = self.resources().join(format!("{}{dot}{extension}", &*name));
        file.exists().then(|| path::text(&file))
    }
}

class!(NSBundle holds Bundle, define);

fn define(class: &mut Builder<Bundle>) {
    let url = |file: &Path| Id::new(Url::of_file(&path::text(file)));
    class.allocatable();
    class.class_method("mainBundle", |_: Receiver| Held(Bundle::main()));
    class.class_method("allBundles", |_: Receiver| Array::of([Bundle::main()]));
    class.class_method("allFrameworks", |_: Receiver| Id::new(Array::default()));
    class.class_method("bundleForClass:", |_: Receiver, class: &'static Class| {
        let image = system::image_of(ptr::from_ref(class).cast());
        image.map_or_else(Bundle::main, |image| Id::new(Bundle::around(image)))
    });
    class.constructor("initWithPath:", "bundleWithPath:", |folder: Text| {
        Bundle::at(folder.as_path())
    });
    class.constructor("initWithURL:", "bundleWithURL:", |folder: Id<Url>| {
        Bundle::at(folder.path())
    });

    class.method("bundlePath", |this: &Bundle| path::text(&this.folder));
    class.method("bundleURL", move |this: &Bundle| url(&this.folder));
    class.method("resourcePath", |this: &Bundle| {
        path::text(&this.resources())
    });
    class.method("resourceURL", move |this: &Bundle| url(&this.resources()));
    class.method("executablePath", |this: &Bundle| {
        this.executable.as_deref().map(path::text)
    });
    class.method("executableURL", move |this: &Bundle| {
        this.executable.as_deref().map(url)
    });
    class.method("bundleIdentifier", |_: &Bundle| None::<Id>);
    class.method("pathForResource:ofType:", Bundle::resource);
    class.method(
        "URLForResource:withExtension:",
        move |this: &Bundle, name: Text, extension: Option<Text>| {
            this.resource(name, extension)
                .map(|file| url(file.as_ref()))
        },
    );
}
