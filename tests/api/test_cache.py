"""The disk cache, seen from fresh processes."""

import os
import signal
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from .helpers import python, run_script

pytestmark = pytest.mark.only_on("cpu", "cuda")  # Metal has a cache of its own.

KERNEL = """
#include <metal_stdlib>
#include "value.h"
using namespace metal;
constant float OFFSET [[function_constant(0)]];
kernel void put(device float* out, uint i [[thread_position_in_grid]]) {
    out[i] = VALUE * SCALE + OFFSET;
}
"""

SCRIPT = """
import resource

def children_faults():
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt

options = {options}
constants = [(0, options.pop("offset", 0))]
before = children_faults()
out = np.zeros(1, np.float32)
am.load({path!r}, **options).kernel("put", dict(constants))(out, threads=1)
print(out[0], children_faults() > before)
"""


class Project:
    """A kernel that includes a header, and a cache of its own."""

    def __init__(self, device, folder):
        self.device = device
        self.cache = folder / "the cache"
        self.first, self.second = folder / "first", folder / "second"
        self.first.mkdir()
        self.second.mkdir()
        self.header = self.second / "value.h"
        self.header.write_text("#define VALUE 1\n")
        self.source = folder / "put.metal"
        self.source.write_text(KERNEL)

    def run(self, **options):
        """The kernel's result in a new process, and whether that started a child process."""
        folders = [str(self.first), str(self.second)]
        options = {"defines": {"SCALE": 1}, "include_dirs": folders, **options}
        script = SCRIPT.format(path=str(self.source), options=options)
        result, compiled = run_script(script, self.device, ANYMETAL_CACHE_DIR=self.cache).split()
        return float(result), compiled == "True"

    def entries(self):
        return [path for path in self.cache.rglob("*") if path.is_file()]


@pytest.fixture
def project(device, tmp_path):
    """A project that has been run once."""
    project = Project(device, tmp_path)
    assert project.run() == (1, True)
    return project


def test_a_warm_run_starts_no_child_process(project):
    assert project.run() == (1, False)


def test_only_the_owner_can_write_it(project):
    assert project.entries()
    for path in (project.cache, *project.entries()):
        assert not path.stat().st_mode & (stat.S_IWGRP | stat.S_IWOTH)


def test_an_included_file_changes_under_the_same_size_and_time(project):
    times = project.header.stat()
    project.header.write_text("#define VALUE 2\n")
    os.utime(project.header, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert project.run() == (2, True)
    assert project.run() == (2, False)


def test_a_new_file_hides_the_included_one(project):
    (project.first / "value.h").write_text("#define VALUE 3\n")
    assert project.run() == (3, True)


def test_the_source_changes(project):
    project.source.write_text(KERNEL.replace("VALUE *", "4 *"))
    assert project.run() == (4, True)


@pytest.mark.long
@pytest.mark.parametrize(
    ("options", "result"),
    [
        ({"math": "safe"}, 1),
        ({"bounds": "unchecked"}, 1),
        ({"language_version": "3.0"}, 1),
        ({"defines": {"SCALE": 5}}, 5),
        ({"offset": 6}, 7),
    ],
    ids=str,
)
def test_each_choice_is_part_of_the_key(project, options, result):
    assert project.run(**options) == (result, True)
    assert project.run() == (1, False)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:],
    ],
    ids=["empty", "truncated", "flipped"],
)
def test_damaged_entries_are_rebuilt(project, damage):
    for entry in project.entries():
        entry.write_bytes(damage(entry.read_bytes()))
    assert project.run() == (1, True)
    assert project.run() == (1, False)


def test_a_cache_that_cannot_be_written_costs_only_time(device, tmp_path):
    project = Project(device, tmp_path)
    project.cache.write_text("a file where the folder should be")
    assert project.run() == (1, True)


OVERSIZED = """if True:
    import resource, signal, anymetal as am
    signal.signal(signal.SIGXFSZ, signal.{action})
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    text = "x" * 200_000
    print(am.compile("kernel void k(device char* x) {{ *x = *\\"" + text + "\\"; }}").names)
"""


def write_too_much(project, action):
    """Compiles a library whose entry is longer than the process may write."""
    environment = {"ANYMETAL_CACHE_DIR": project.cache, "ANYMETAL_DEVICE": project.device.id}
    return python("-c", OVERSIZED.format(action=action), **environment)


def test_a_write_that_fails_halfway_costs_only_time(project):
    before = project.entries()
    assert write_too_much(project, "SIG_IGN").stdout == "['k']\n"
    assert sorted(project.entries()) == sorted(before)


def test_processes_fill_it_at_once(device, tmp_path):
    project = Project(device, tmp_path)
    with ThreadPoolExecutor(4) as pool:
        assert [result for result, _ in pool.map(lambda _: project.run(), range(4))] == [1] * 4
    assert project.run() == (1, False)


def test_a_process_killed_in_mid_write_leaves_nothing_that_is_used(device, tmp_path):
    project = Project(device, tmp_path)
    assert write_too_much(project, "SIG_DFL").returncode == -signal.SIGXFSZ
    [unfinished] = project.cache.glob(".*unfinished*")
    assert unfinished.stat().st_size == 100_000
    assert [project.run(), project.run()] == [(1, True), (1, False)]

    report = python("-m", "anymetal", "cache", "--clear", ANYMETAL_CACHE_DIR=project.cache).stdout
    assert "entries: 0\n" in report and not project.entries()
