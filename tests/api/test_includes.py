"""No cache, on disk or in memory, outlives a change of what the source includes."""

import os
import pickle
import shlex

import numpy as np
import pytest

import anymetal as am
from anymetal import _native

from . import metallib
from .helpers import run_script

KERNEL = "\nkernel void k(device int* x) { x[0] = V; }"

not_pasted = pytest.mark.not_on("metal")  # There, only literal names are followed.


def value(library):
    x = np.zeros(1, np.int32)
    library.k(x, threads=1)
    return x[0]


def define(path, number):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#define V {number}\n")


@pytest.fixture
def load(device, tmp_path):
    """The value of a file that starts with this text. Its search path is `first` and `second`."""

    def load(text):
        (tmp_path / "main.metal").write_text(text + KERNEL)
        folders = [tmp_path / "first", tmp_path / "second"]
        return value(device.load(tmp_path / "main.metal", include_dirs=folders))

    return load


@pytest.mark.long
@pytest.mark.parametrize("name", ["v.h", "mes noyaux é/a #$ b.h", "a>b.h", "a:b.h"])
def test_an_absolute_include_of_any_name(device, tmp_path, name):
    for number in 1, 2, 1:
        define(tmp_path / name, number)
        assert value(device.compile(f'#include "{tmp_path / name}"' + KERNEL)) == number


@not_pasted
@pytest.mark.parametrize(
    "text",
    [
        '#line 1 "generated/other.metal"\n#include "v.h"',
        '#define NAME "v.h"\n#include NAME',
        '#import "v.h"',
        '#include "sub/../v.h"',
        '#include "sub/outer.h"',
    ],
)
def test_a_header_is_edited_and_then_hidden(load, tmp_path, text):
    for folder in "sub", "second/sub":
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "sub/outer.h").write_text('#line 7 "/elsewhere/outer.h"\n#include "v.h"\n')
    nearest = "sub/v.h" if "outer" in text else "v.h"
    for number, name in enumerate(["second/v.h", "second/v.h", nearest]):
        define(tmp_path / name, number)
        assert load(text) == number
    (tmp_path / nearest).unlink()
    assert load(text) == 1


@not_pasted
def test_the_next_header_appears(load, tmp_path):
    (tmp_path / "first").mkdir()
    (tmp_path / "first/metal_math").write_text("#include_next <metal_math>\n")
    text = "#include <metal_math>\n#ifndef V\n#define V 1\n#endif"
    assert load(text) == 1
    define(tmp_path / "second/metal_math", 2)
    assert load(text) == 2


@pytest.mark.long
@not_pasted
@pytest.mark.parametrize(
    "test", ['__has_include("a/x.h")', "HAS(<a/x.h>)", "HAS(NAME)", "JOIN(__has_, include)(NAME)"]
)
def test_a_file_that_is_only_tested_for_comes_and_goes(load, tmp_path, test):
    text = f"""
        #define HAS(name) __has_include(name)
        #define JOIN(a, b) a##b
        #define NAME "a/x.h"
        #if {test}
        #define V 2
        #else
        #define V 1
        #endif"""
    assert load(text) == load(text) == 1
    define(tmp_path / "second/a/x.h", 0)
    assert load(text) == 2
    (tmp_path / "second/a/x.h").unlink()
    assert load(text) == 1


def test_a_link_is_turned_to_another_folder(load, tmp_path):
    for number in 1, 2:
        define(tmp_path / f"release {number}/v.h", number)
    for number in 1, 2:
        (tmp_path / "first").unlink(missing_ok=True)
        (tmp_path / "first").symlink_to(f"release {number}")
        assert load("#include <v.h>") == number


def test_a_link_becomes_a_copy_that_pragma_once_does_not_know(load, tmp_path):
    header = "#pragma once\n#ifdef V\n#undef V\n#define V 2\n#else\n#define V 1\n#endif\n"
    (tmp_path / "a.h").write_text(header)
    (tmp_path / "b.h").symlink_to("a.h")
    assert load('#include "a.h"\n#include "b.h"') == 1
    (tmp_path / "b.h").unlink()
    (tmp_path / "b.h").write_text(header)
    assert load('#include "a.h"\n#include "b.h"') == 2


@pytest.mark.only_on("cpu")
@pytest.mark.parametrize(
    ("before", "after", "results"),
    [
        (":", "echo '#define V 2' > second/v.h", "1 2"),
        ("echo '#define V 2' > second/v.h", "echo '#define V 1' > second/v.h", "2 1"),
        (":", "echo '#define V 2' > v.h", "1 2"),
        ("echo '#define V 2' > v.h", "rm v.h", "2 1"),
    ],
    ids=["edited", "edited and restored", "hidden", "hidden for a while"],
)
def test_a_header_changes_during_a_compile(device, tmp_path, before, after, results):
    real = _native._compiler()[0]
    compiler, busy = tmp_path / os.path.basename(real), tmp_path / "busy"
    compiler.write_text(f"""#!/bin/sh
        run() {{ {shlex.quote(str(real))} "$@"; }}
        case " $* " in *" -E "*) ;; *) run "$@"; exit;; esac
        cd {shlex.quote(str(tmp_path))}
        [ -e busy ] && {before}
        run "$@"; status=$?
        [ -e busy ] && {after}
        exit $status
    """)
    compiler.chmod(0o755)
    busy.touch()
    define(tmp_path / "second/v.h", 1)
    (tmp_path / "main.metal").write_text('#include "v.h"' + KERNEL)
    script = f"""
        import os
        os.chdir({str(tmp_path)!r})
        x = np.zeros(2, np.int32)
        am.load("main.metal", include_dirs="second").k(x, threads=1)
        os.remove("busy")
        am.load("main.metal", include_dirs="second").k(x[1:], threads=1)
        print(*x)
    """
    assert run_script(script, device, ANYMETAL_CLANG=compiler).strip() == results


@pytest.mark.in_a_new_process
@pytest.mark.parametrize("start", ["", '#if __has_include("absent.h")\n#endif\n'])
def test_a_worker_keeps_a_library_only_until_its_header_changes(device, tmp_path, start):
    define(tmp_path / "v.h", 1)
    data = pickle.dumps(device.compile(start + '#include "v.h"' + KERNEL, include_dirs=tmp_path))
    first = pickle.loads(data)
    assert value(first) == 1 and pickle.loads(data) is first
    define(tmp_path / "v.h", 2)
    assert value(pickle.loads(data)) == 2


@pytest.mark.only_on("cpu")
def test_a_worker_opens_a_metallib_again_once_it_is_rebuilt(device, tmp_path):
    path = tmp_path / "kernels.metallib"
    path.write_bytes(metallib.pack({"old": b"no bitcode"}))
    data = pickle.dumps(device.load(path))
    assert pickle.loads(data).names == ["old"]
    path.write_bytes(metallib.pack({"newer": b"no bitcode"}))
    assert pickle.loads(data).names == ["newer"]


@pytest.mark.in_a_new_process
def test_a_pickle_searches_as_its_original_did(device, tmp_path, monkeypatch):
    for number, name in enumerate(["v.h", "include/v.h", "other/include/v.h"]):
        define(tmp_path / name, number)
    (tmp_path / "main.metal").write_text("#include <v.h>" + KERNEL)
    monkeypatch.chdir(tmp_path)
    library = device.load("main.metal", include_dirs=["include"])
    monkeypatch.chdir("other")
    assert value(library) == value(pickle.loads(pickle.dumps(library))) == 1


@pytest.mark.in_a_new_process
def test_a_pickled_file_needs_no_folder(device, tmp_path):
    file = tmp_path / "gone/main.metal"
    file.parent.mkdir()
    file.write_text("#define V 3" + KERNEL)
    data = pickle.dumps(device.load(file))
    file.unlink()
    file.parent.rmdir()
    library = pickle.loads(data)
    assert isinstance(library, am.Library) and value(library) == 3
