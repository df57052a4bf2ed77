//! `NSFileManager`.

use std::ffi::CString;
use std::path::Path;
use std::{env, fs, io};

use super::data::Data;
use super::value::Value;
use super::{Array, Dictionary, Error, ErrorOut, Text, constant_strings, path};
use crate::bridge::{Builder, Held, Id, Instance, Out, Receiver, class};
use crate::report::{Result, refuse};

constant_strings! {
    NSFileType = "NSFileType",
    NSFileSize = "NSFileSize",
    NSFileTypeRegular = "NSFileTypeRegular",
    NSFileTypeDirectory = "NSFileTypeDirectory",
    NSFileTypeSymbolicLink = "NSFileTypeSymbolicLink",
    NSFileTypeUnknown = "NSFileTypeUnknown",
}

#[derive(Default)]
pub struct FileManager;

fn attempt<T>(
    file: Text,
    error: ErrorOut,
    action: impl FnOnce(&Path) -> io::Result<T>,
) -> Option<T> {
    error.take(action(file.as_path()).map_err(|cause| Error::of_file(file.as_path(), &cause)))
}

fn attributes(file: &Path) -> io::Result<Id<Dictionary>> {
    let metadata = fs::symlink_metadata(file)?;
    let kind = match metadata.file_type() {
        kind if kind.is_file() => NSFileTypeRegular,
        kind if kind.is_dir() => NSFileTypeDirectory,
        kind if kind.is_symlink() => NSFileTypeSymbolicLink,
        _ => NSFileTypeUnknown,
    };
    let size = Value::unsigned(metadata.len()).any();
    Ok(Id::new(Dictionary::of([
        (NSFileType.id(), kind.id()),
        (NSFileSize.id(), size),
    ])))
}

class!(NSFileManager holds FileManager, define);

fn define(class: &mut Builder<FileManager>) {
    static DEFAULT: Instance<FileManager> = Instance::immortal(&NSFileManager, FileManager);
    class.allocatable();
    class.class_method("defaultManager", |_: Receiver| Held(DEFAULT.id()));
    class.method("currentDirectoryPath", |_: Receiver| {
        env::current_dir().ok().as_deref().map(path::text)
    });
    class.method("fileExistsAtPath:", |_: Receiver, file: Option<Text>| {
        path::or_empty(&file).exists()
    });
    class.method(
        "fileExistsAtPath:isDirectory:",
        |_: Receiver, file: Option<Text>, is_directory: Out<bool>| {
            fs::metadata(path::or_empty(&file))
                .map(|metadata| is_directory.set(|| metadata.is_dir()))
                .is_ok()
        },
    );
    class.method(
        "isReadableFileAtPath:",
        |_: Receiver, file: Option<Text>| {
            // SAFETY: the path is a C string.
            CString::new(file.as_deref().unwrap_or(""))
                .is_ok_and(|file| unsafe { libc::access(file.as_ptr(), libc::R_OK) } == 0)
        },
    );
    class.method("contentsAtPath:", |_: Receiver, file: Text| {
        Data::of_file(file.as_path()).ok().map(Id::new)
    });
    class.method(
        "attributesOfItemAtPath:error:",
        |_: Receiver, file: Text, error: ErrorOut| attempt(file, error, attributes),
    );
    class.method(
        "destinationOfSymbolicLinkAtPath:error:",
        |_: Receiver, link: Text, error: ErrorOut| {
            attempt(link, error, |link| fs::read_link(link))
                .as_deref()
                .map(path::text)
        },
    );
    class.method(
        "contentsOfDirectoryAtPath:error:",
        |_: Receiver, folder: Text, error: ErrorOut| {
            let name =
                |entry: io::Result<fs::DirEntry>| Ok(path::text(entry?.file_name().as_ref()));
            attempt(folder, error, |folder| {
                fs::read_dir(folder)?
                    .map(name)
                    .collect::<io::Result<Vec<_>>>()
            })
            .map(Array::of_strings)
        },
    );
    class.method(
        "createDirectoryAtPath:withIntermediateDirectories:attributes:error:",
        |_: Receiver,
         folder: Text,
         creates_parents: bool,
         attributes: Option<Id<Dictionary>>,
         error: ErrorOut|
         -> Result<bool> {
            if attributes.is_some_and(|attributes| !attributes.lock().is_empty()) {
                refuse!("anymetal cannot set a folder's attributes");
            }
            Ok(attempt(folder, error, |folder| {
                fs::DirBuilder::new()
                    .recursive(creates_parents)
                    .create(folder)
            })
            .is_some())
        },
    );
    class.method(
        "removeItemAtPath:error:",
        |_: Receiver, item: Text, error: ErrorOut| {
            let remove = |item: &Path| {
                if fs::symlink_metadata(item)?.is_dir() {
                    fs::remove_dir_all(item)
                } else {
                    fs::remove_file(item)
                }
            };
            attempt(item, error, remove).is_some()
        },
    );
}
