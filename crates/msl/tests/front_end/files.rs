//! Includes, macros, and files as people save them.

use std::fs;
use std::path::Path;

use anymetal_reflect::{CompileOptions, Source};

use crate::try_compile;

fn write(path: &Path, bytes: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
}

fn defines(pairs: &[(&str, &str)]) -> CompileOptions {
    let defines = pairs
        .iter()
        .map(|&(name, value)| (name.to_owned(), value.to_owned()))
        .collect();
    CompileOptions {
        defines,
        ..CompileOptions::default()
    }
}

#[test]
fn a_unit_is_current_until_an_include_changes_or_is_shadowed() {
    let root = tempfile::tempdir().unwrap();
    let (main, header) = (
        root.path().join("src/main.metal"),
        root.path().join("-I dir/name.h"),
    );
    write(&main, "#include \"name.h\"\nkernel void NAME() {}");
    write(&header, "#define NAME first");
    let options = CompileOptions {
        include_dirs: vec![root.path().join("-I dir")],
        ..CompileOptions::default()
    };
    let compile = |expected: &str| {
        let unit = try_compile(&Source::read(&main).unwrap(), &options).unwrap();
        assert!(unit.is_current() && unit.names().eq([expected]));
        unit
    };

    let unit = compile("first");
    write(&header, "#define NAME second");
    assert!(!unit.is_current());

    let unit = compile("second");
    write(&root.path().join("src/name.h"), "#define NAME third");
    assert!(!unit.is_current());
    compile("third");
}

#[test]
fn a_unit_depends_on_files_whose_presence_it_tests() {
    let root = tempfile::tempdir().unwrap();
    let main = root.path().join("main.metal");
    write(
        &main,
        "#if __has_include(\"extra.h\")\n#include \"extra.h\"\n#endif",
    );
    let unit = try_compile(&Source::read(&main).unwrap(), &CompileOptions::default()).unwrap();
    write(&root.path().join("extra.h"), "");
    assert!(!unit.is_current());
}

#[test]
fn errors_in_oddly_saved_includes_show_their_lines() {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("mes \"noyaux\": é");
    write(
        &folder.join("main.metal"),
        "\u{feff}#include \"sub/en tête.h\"\r\nkernel void k() {}\r\n",
    );
    for (fault, column) in [
        ("int f() { return y; }", 18),
        ("#error no", 2),
        ("kernel void j(int x) {}", 19),
    ] {
        let header = folder.join("sub/en tête.h");
        write(
            &header,
            [b"\xef\xbb\xbf// caf\xe9\r\n", fault.as_bytes(), b"\r\n"].concat(),
        );
        let unit = try_compile(
            &Source::read(&folder.join("main.metal")).unwrap(),
            &CompileOptions::default(),
        );
        let error = unit
            .and_then(|unit| unit.signature("j").cloned())
            .unwrap_err();
        let location = error.diagnostics[0].location.as_ref().unwrap();
        assert_eq!(Path::new(&location.file), header);
        assert_eq!(
            (location.line, location.column, location.text.as_deref()),
            (2, column, Some(fault))
        );
    }
}

#[test]
fn macros_are_text_and_stay_out_of_the_library() {
    let options = defines(&[
        ("NAME", "\"-o x; $(y)\""),
        ("T", "float"),
        ("N", "3"),
        ("value", "1"),
        ("V", "@"),
    ]);
    let source = "#define M 1\n#include <metal_stdlib>\n\
                  [[host_name(NAME)]] kernel void k(device metal::vec<T, N>* p) { *p = metal::sin(*p + value); }";
    let unit = try_compile(&Source::from_text(source), &options).unwrap();
    assert_eq!(
        unit.signature("-o x; $(y)").unwrap().parameters[0]
            .element
            .name,
        "float3"
    );
}

#[test]
fn a_macro_cannot_swallow_the_source() {
    let error = try_compile(
        &Source::from_text("/* */ kernel void k() {}"),
        &defines(&[("A", "/*")]),
    )
    .unwrap_err();
    assert_eq!(
        error.diagnostics[0].location.as_ref().unwrap().file,
        "<defines>"
    );
}

#[test]
fn text_has_no_directory_to_include_from() {
    let error = try_compile(
        &Source::from_text("#include \"Cargo.toml\""),
        &CompileOptions::default(),
    );
    assert!(error.unwrap_err().to_string().contains("file not found"));
}
