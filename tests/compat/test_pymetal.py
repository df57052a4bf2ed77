"""`pymetal`."""

import io

import numpy as np
import pytest

from anymetal.compat import pymetal

from .helpers import MARKS, SOURCE

pytestmark = MARKS


@pytest.fixture
def pm(served):
    pm = pymetal.PyMetal()
    pm.opendevice()
    pm.openlibrary(SOURCE)
    return pm


def positions(metal):
    out = metal.empty_int(70 * 40)
    metal.set_buffers([out], threads=(70, 40))
    metal.run()
    return metal.get_buffer(out, np.int32).reshape(40, 70)


@pytest.mark.parametrize("form", ["text", "file", "compiled"])
def test_a_2d_kernel(form, tmp_path):
    source = {"text": SOURCE, "file": tmp_path / "é k.metal", "compiled": tmp_path / "k.metallib"}
    source["file"].write_text(SOURCE, "utf-8-sig", newline="\r\n")
    pymetal.PyMetal().compile(SOURCE, source["compiled"])
    result = positions(pymetal.Metal(str(source[form]), "positions"))
    assert np.array_equal(result, np.add.outer(100 * np.arange(40), np.arange(70)))


def test_the_first_kernel_and_plain_numbers():
    metal = pymetal.Metal(
        "// From a.metal\nkernel void z(device float& x, constant int& n) { x *= n; }\n"
        "kernel void a() {}"
    )
    x = metal.buffer(1.5)
    for _ in range(2):
        metal.set_buffers([x, metal.buffer(3)])
        metal.run()
    assert metal.get_buffer(x, np.float32).tolist() == [13.5]
    metal.copy_to_buffer(x, np.float32([2]))
    assert metal.get_buffer(x, np.float32).tolist() == [2]
    with pytest.raises(Exception, match="wrong size: 8 != 4"):
        metal.copy_to_buffer(x, np.zeros(1))


@pytest.mark.parametrize(
    ("method", "keywords", "grid"),
    [
        ("enqueue_compute", {}, [4, 1, 1]),
        ("enqueue_compute", {"iters": 33}, [2, 1, 1]),
        ("enqueue_compute", {"threads": (5, 6, 7)}, [5, 6, 1]),
        ("runThread", {"threads": 9}, [9, 1, 1]),
        ("runThread", {"threads": {"width": 2, "height": 3, "depth": 4}}, [2, 3, 4]),
    ],
)
def test_grids_are_the_originals(pm, method, keywords, grid):
    out, commands = pm.emptybuffer(100), pm.getCommandBuffer(pm.getqueue(), Label="work")
    getattr(pm, method)(commands, pm.getfn("sizes"), [out], **keywords)
    pm.enqueue_blit(commands, out)
    pm.start_process(commands)
    pm.wait_process(commands)
    assert pm.buf2numpy(out, np.uint32)[:6].tolist() == [*grid, 32, 32, 1]
    assert commands.label() == "work"


def test_buffers(pm):
    assert pm.buf2byte(pm.bytesbuffer(b"abc", "name")) == b"abc"
    assert pm.buf2byte(pm.uintbuffer(258)) == b"\2\1\0\0"
    managed = pm.numpybuffer(np.uint8([[1, 2], [3, 4]]).T, opts=pm.StorageModeManaged)
    pm.syncbuffer(managed, 1)
    assert pm.buf2byte(managed) == b"\1\3\2\4"


def test_devices(pm, device):
    pm.opendevice(device.name)
    lines = pm.device2str(pm.dev)
    assert lines[0] == f"{device.name}:" and "\t• macOS_GPUFamily2_v1: ✅ supported" in lines
    assert pm.maxvalues()["BufferLength"] == device.limits.max_buffer_length
    assert pm.configs() == {} and pm.logmethods(pm.dev, "isHead") == ["isHeadless"]
    with pytest.raises(Exception, match="no such device: abacus"):
        pm.opendevice("abacus")


def test_sources_and_options(pm, tmp_path):
    paths = [tmp_path / "a", tmp_path / "b"]
    paths[0].write_text("kernel void NAME() {}")
    assert pymetal.Metal.file_replace(*paths, "NAME", "b") == (paths[1], "NAME")
    pm.openlibrary(filename=paths, PreprocessorMacros={"NAME": "a"})
    assert sorted(pm.lib.functionNames()) == ["a", "b"]
    pm.openlibrary(filename=io.StringIO("kernel void c() {}"))
    assert pm.getfn("c").name() == "c"


def test_failures_are_reported(pm, tmp_path, caplog, capsys):
    path = tmp_path / "k.metallib"
    pm.compile("oops", path)
    assert "oops" in capsys.readouterr().err and not path.exists()
    pm.openlibrary("oops")
    assert pm.lib is None and "oops" in caplog.text
    path.write_bytes(b"")
    pm.openlibrary_compiled(str(path))
    assert pm.lib is None and "not a metallib" in caplog.text


def test_rand():
    values = pymetal.Metal.rand(1000, np.float32)
    assert values.dtype == np.float32 and 0 <= values.min() < 0.1 < 0.9 < values.max() <= 1
