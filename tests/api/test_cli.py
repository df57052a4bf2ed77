"""The `anymetal` command."""

import json
import os
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest

import anymetal as am

from .helpers import python

pytestmark = pytest.mark.in_a_new_process


def anymetal(*arguments, **keywords):
    return python("-m", "anymetal", *arguments, **keywords)


def read_png(data):
    """The pixels of an unfiltered true-colour picture."""
    assert data[:8] == b"\x89PNG\r\n\x1a\n"
    chunks, position = {}, 8
    while position < len(data):
        end = position + 8 + int.from_bytes(data[position : position + 4])
        assert zlib.crc32(data[position + 4 : end]) == int.from_bytes(data[end : end + 4])
        chunks[data[position + 4 : position + 8]] = data[position + 8 : end]
        position = end + 4
    width, height = struct.unpack_from(">II", chunks[b"IHDR"])
    rows = np.frombuffer(zlib.decompress(chunks[b"IDAT"]), np.uint8).reshape(height, -1)
    return rows[:, 1:].reshape(height, width, 3)


def test_version_and_usage():
    assert anymetal("--version").stdout == f"anymetal {am.__version__}\n"
    result = anymetal()
    assert result.returncode == 2 and "usage" in result.stderr
    assert all(command in result.stderr for command in ("demo", "devices", "inspect"))


def test_demo(device, tmp_path):
    result = anymetal("demo", cwd=tmp_path, ANYMETAL_DEVICE=device.id)
    assert result.returncode == 0, result.stdout + result.stderr
    assert device.name in result.stdout and result.stdout.count(" ms   right\n") == 4
    pixels = read_png((tmp_path / "anymetal-demo.png").read_bytes())
    assert pixels.shape == (720, 1280, 3)
    assert pixels[0, 0].max() < 10 and pixels.max() > 200


@pytest.mark.not_on("metal")  # Apple's compiler has its own warnings.
def test_compile_shows_warnings_also_from_the_cache(device, tmp_path):
    path = tmp_path / "idle.metal"
    path.write_text("kernel void idle(device int* x) {\n    x[0] == 1;\n}\n")
    result = anymetal("compile", path, "--device", device.id)
    assert result.returncode == 0 and "idle.metal:2:10: warning: " in result.stderr
    [outcome] = json.loads(anymetal("compile", path, "--json", "--device", device.id).stdout)
    assert (outcome["warnings"][0]["line"], outcome["diagnostics"]) == (2, [])


@pytest.mark.only_on("cpu")  # Every device but metal has the same front end.
def test_compile_strictly(device, tmp_path):
    path = tmp_path / "wide.metal"
    path.write_text("kernel void wide(device long* x) {\n    long long y = *x;\n}\n")
    lenient = anymetal("compile", path, "--device", device.id)
    assert lenient.returncode == 0 and "wide.metal:2:5: warning: Apple's" in lenient.stderr
    strict = anymetal("compile", "--strict", path, "--device", device.id)
    assert strict.returncode == 1 and "wide.metal:2:5: error: Apple's" in strict.stderr


def test_an_absent_device_is_one_line():
    result = anymetal("demo", "--device", "cuda:99")
    assert result.returncode == 1
    assert result.stderr.startswith("anymetal: ") and result.stderr.count("\n") == 1


def test_devices_lists_the_present_and_explains_the_absent():
    result = anymetal("devices", ANYMETAL_DEVICE=None)
    assert result.returncode == 0
    present = {device.id: device.name for device in am.devices()}
    for id in ("metal", "cuda", "cpu"):
        assert f"\n{id}: {present.get(id, 'absent: ')}" in "\n" + result.stdout
    for part in ("(default)", "threadgroup memory", "compiler: ", "cache: "):
        assert part in result.stdout


def test_devices_works_when_the_default_is_absent():
    result = anymetal("devices", ANYMETAL_DEVICE="cuda:99")
    assert result.returncode == 1
    assert "cuda:99" in result.stdout and am.devices()[0].name in result.stdout


class TestCompile:
    @pytest.fixture
    def compile(self, device, tmp_path):
        (tmp_path / "headers").mkdir()
        files = {
            "headers/size.h": 'static_assert(FLAG == 1 && SIZE == 8, "");',
            "good one.metal": '#include "size.h"\nkernel void a() {}\nkernel void b() {}',
            "bad.metal": "kernel void c(device int* x) {\n  x[0] = oops;\n}",
            "constant.metal": "constant int N [[function_constant(0)]];\n"
            "kernel void d(device int* x) { *x = N; }",
            "undefined.metal": "int absent(int);\nkernel void e(device int* x) { *x = absent(1); }",
        }
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        options = ("--device", device.id, "-I", "headers", "-DFLAG", "-D", "SIZE=8")
        return lambda *files: anymetal("compile", *files, *options, cwd=tmp_path)

    def test_success(self, compile):
        result = compile("good one.metal")
        assert (result.returncode, result.stderr) == (0, "")
        assert result.stdout == "good one.metal: 2 of 2 kernels compiled\n"

    def test_every_file_is_tried_and_each_error_shown(self, compile):
        result = compile("bad.metal", "absent.metal", "good one.metal")
        assert result.returncode == 1
        for part in ("bad.metal:2:10: error:", "x[0] = oops;", "absent.metal"):
            assert part in result.stderr
        assert "2 of 2" in result.stdout

    def test_an_error_found_while_generating_code(self, compile):
        result = compile("undefined.metal")
        assert result.returncode == 1 and "absent" in result.stderr

    def test_a_kernel_that_needs_constants_is_noted(self, compile):
        result = compile("constant.metal")
        assert result.returncode == 0 and "function constants N" in result.stdout


INSPECTED = """struct Pair { char tag; float2 at; };
constant int step [[function_constant(3)]];
kernel void move(device Pair* pairs [[buffer(2)]]) { pairs->at += step; }
"""


@pytest.fixture
def inspected(tmp_path):
    (tmp_path / "move.metal").write_text(INSPECTED)
    return tmp_path / "move.metal"


def test_inspect_shows_layouts(device, inspected):
    text = anymetal("inspect", inspected, "--device", device.id).stdout
    assert "buffer(2)" in text and "8  at: float32[2]" in text and "function_constant(3)" in text
    [kernel] = json.loads(anymetal("inspect", inspected, "--device", device.id, "--json").stdout)
    assert [field["offset"] for field in kernel["parameters"][0]["fields"]] == [0, 8]


@pytest.mark.only_on("cpu")  # Without `--device`, that one emits every form.
@pytest.mark.parametrize(("form", "mark"), [("ir", "fadd"), ("asm", ".text"), ("ptx", ".entry")])
def test_inspect_emits_code(device, inspected, form, mark):
    assert mark in anymetal("inspect", inspected, "--emit", form, "-C", "step=2").stdout


def test_inspect_shows_the_ir_after_a_pass(device, inspected):
    options = "-C", "step=2", "--after", "inline", "--after", "guard-hidden"
    before, after = anymetal("inspect", inspected, *options).stdout.split("; after guard-hidden\n")
    assert before.startswith("; after inline\n")
    assert "__am_fault" not in before and "__am_fault" in after


@pytest.mark.parametrize(("form", "own"), [("asm", "vectorize"), ("ptx", "reconverge")])
def test_inspect_times_every_pass(device, inspected, form, own):
    options = "inspect", inspected, "-C", "step=2", "--emit", form
    lines = anymetal(*options, "--time-passes").stdout.splitlines()
    passes = json.loads(anymetal(*options, "--after", "all", "--json").stdout)["passes"]
    names = [each["name"] for each in passes]
    assert [line.split()[-1] for line in lines] == [*names, "total"]
    assert names[0] == "read" and own in names
    assert all(each["output"] and each["seconds"] >= 0 for each in passes)


def test_inspect_lists_the_passes_after_a_wrong_name(device, inspected):
    result = anymetal("inspect", inspected, "-C", "step=2", "--after", "inlining")
    assert result.returncode == 1
    assert "`inlining` is none of read, " in result.stderr


def test_inspect_says_what_a_constant_may_be(inspected):
    result = anymetal("inspect", inspected, "-C", "step=two")
    assert result.returncode == 2 and "`step` needs a number" in result.stderr


def test_inspect_says_that_a_file_has_no_kernels(device, tmp_path):
    (tmp_path / "empty.metal").touch()
    result = anymetal("inspect", "empty.metal", "--device", device.id, cwd=tmp_path)
    assert result.stdout == "empty.metal has no kernels\n"
    assert "no kernels" in repr(device.load(tmp_path / "empty.metal"))


def test_a_reader_that_has_left_is_no_cause_for_complaint():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-u", "-m", "anymetal", "cache"]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, timeout=60)
    os.close(writer)
    assert (result.returncode, result.stderr) == (1, b"")


def test_json_for_scripts(device, inspected, tmp_path):
    (tmp_path / "typo.metal").write_text("\nkernel void k() { oops; }")
    result = anymetal(
        "compile", inspected, tmp_path / "typo.metal", "--json", "--device", device.id
    )
    good, bad = json.loads(result.stdout)
    assert result.returncode == 1
    assert (good["needing_constants"], bad["diagnostics"][0]["line"]) == ({"move": ["step"]}, 2)
    listed = json.loads(anymetal("devices", "--json").stdout)["devices"]
    assert device.id in [each["id"] for each in listed]


def test_run_writes_a_profile(device, tmp_path):
    script, trace = tmp_path / "script.py", tmp_path / "trace.json"
    script.write_text(
        "import anymetal\nanymetal.compile('kernel void k() {}').k(threads=1)\nexit(3)"
    )
    assert anymetal("run", "--device", device.id, "--profile", trace, script).returncode == 3
    assert "launch" in {event["cat"] for event in json.loads(trace.read_text())["traceEvents"]}
