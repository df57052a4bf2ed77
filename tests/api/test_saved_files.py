"""A file as people really save it gives the same results and line numbers as a clean one."""

import numpy as np
import pytest

import anymetal as am

HEADER = """// COMMENT
#define TWICE(x) \\
    (2 * (x))
"""
KERNEL = """#include "twice.h"
/* COMMENT */
kernel void put(device int* x) {  // COMMENT
    x[0] = TWICE(21);
    x[1] = __LINE__;
    MISTAKE
}
"""

WAYS = {
    "clean": lambda text: text.encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "UTF-8 comments": lambda text: text.replace("COMMENT", "größe 行列 🙂").encode(),
    "Latin-1 comments": lambda text: text.replace("COMMENT", "größe").encode("latin-1"),
    "all at once": lambda text: (
        text.replace("COMMENT", "é").replace("\n", "\r\n").encode("utf-8-sig")
    ),
}


@pytest.fixture(params=WAYS)
def path(request, tmp_path):
    folder = tmp_path / "mes noyaux é 行"
    folder.mkdir()
    (folder / "twice.h").write_bytes(WAYS[request.param](HEADER))
    (folder / "-ü k.metal").write_bytes(WAYS[request.param](KERNEL))
    return folder / "-ü k.metal"


def test_the_results(device, path):
    x = np.zeros(2, np.int32)
    device.load(path, defines={"MISTAKE": ""}).put(x, threads=1)
    assert x.tolist() == [42, 5]


def test_the_place_of_an_error(device, path):
    with pytest.raises(am.CompileError) as caught:
        device.load(path, defines={"MISTAKE": "oops;"})
    first = caught.value.diagnostics[0]
    assert (first.file, first.line, first.column) == (str(path), 6, 5)


def test_utf_16_is_named_as_the_cause(device, tmp_path):
    path = tmp_path / "wide.metal"
    path.write_text(KERNEL, encoding="utf-16")
    with pytest.raises(am.ArgumentError, match="UTF-16"):
        device.load(path)
