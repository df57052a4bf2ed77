"""Compiles and runs the C tests in `c/`, the C example and the manual's C."""

import re
import shlex

import pytest

import anymetal as am

from ..manual import ROOT, code_blocks, shell_sample
from ..marks import need_language
from ..programs import SHELL, attempt, need, run
from .helpers import HERE, MAKE_WITH_LIBRARY_BUILT

pytestmark = pytest.mark.in_a_new_process

INCLUDE = ROOT / "crates" / "c" / "include"
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
SOURCES = sorted(HERE.glob("c/*.c"))
NAMES = [name for path in SOURCES for name in re.findall(r"^TEST\((\w+)\)", path.read_text(), re.M)]

HEAVY = {
    "memory_is_flat_over_a_million_launches",
    "memory_is_flat_over_rounds_of_allocating_and_failing",
    "data_lies_past_four_gibibytes",
}
# Apple's Metal does not check these.
GUARDED = {
    "a_stray_write_is_reported_or_ignored",
    "a_submissions_error_reaches_its_callback_or_the_next_read",
    "a_trap_is_an_error_and_the_next_launch_works",
    "memory_is_flat_over_rounds_of_allocating_and_failing",
    "sizes_do_not_wrap",
    "strict_mode_refuses_what_apple_would",
    "threadgroup_memory_is_an_argument",
}
# No GPU can stop a kernel.
CPU_ONLY = {"an_endless_kernel_is_stopped_and_the_next_launch_works"}
SPECIAL = HEAVY | GUARDED | CPU_ONLY


def test_the_lists_name_tests():
    assert set(NAMES) >= SPECIAL


@pytest.fixture(scope="session")
def build(c_library, tmp_path_factory):
    need("cc", "gcc")

    def build(*sources):
        program, folder = tmp_path_factory.mktemp("c") / "program", c_library.parent
        link = [f"-L{folder}", f"-Wl,-rpath,{folder}", "-lanymetal_c", "-pthread"]
        run("cc", "-std=c11", "-g", *WARNINGS, f"-I{INCLUDE}", *sources, *link, "-o", program)
        return program

    return build


@pytest.fixture(scope="session")
def suite(build):
    return build(*SOURCES), HERE / "kernels.metal"


@pytest.fixture(scope="session")
def example(build):
    return build(ROOT / "examples" / "dot_product.c")


EXAMPLE_OUTPUT = "a is read\nb is read\ntotal is written\ntotal = 500504\n"


def run_cases(suite, device, *names):
    output = run(*suite, *names, ANYMETAL_DEVICE=device.id, KERNELS_FOLDER=HERE)
    assert output.split() == list(names)


@pytest.mark.parametrize("name", [name for name in NAMES if name not in SPECIAL])
def test_case(suite, device, name):
    if "tensor" in name:
        need_language(device, "4.0")
    run_cases(suite, device, name)


@pytest.mark.not_on("metal")
@pytest.mark.parametrize("name", sorted(GUARDED - HEAVY))
def test_guarded_case(suite, device, name):
    if device.id == "check" and name == "a_stray_write_is_reported_or_ignored":
        pytest.skip("the check device ignores no stray write")
    run_cases(suite, device, name)


@pytest.mark.only_on("cpu")
@pytest.mark.parametrize("name", sorted(CPU_ONLY))
def test_cpu_case(suite, device, name):
    run_cases(suite, device, name)


@pytest.mark.heavy
@pytest.mark.not_on("metal")
@pytest.mark.parametrize("name", sorted(HEAVY))
def test_heavy_case(suite, device, name):
    run_cases(suite, device, name)


@pytest.mark.long
@pytest.mark.only_on("cpu")
def test_the_cases_are_clean_under_valgrind(suite, device):
    need("valgrind", "valgrind")
    valgrind = [
        "valgrind",
        "--quiet",
        "--error-exitcode=9",
        "--fair-sched=yes",
        "--leak-check=full",
        # The library's threads last as long as the process, and their stacks count as "possible".
        "--show-leak-kinds=definite,indirect",
        "--errors-for-leak-kinds=definite,indirect",
    ]
    run_cases([*valgrind, *suite], device, *(name for name in NAMES if name not in HEAVY))


@pytest.mark.not_on("metal")
def test_exit_prints_an_error_that_nobody_waited_for(build, device):
    program = build(HERE / "unwaited.c")
    result = attempt(program, HERE / "kernels.metal", ANYMETAL_DEVICE=device.id)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 0 and "nobody waited for" in line and "`poke`" in line


def test_the_example(example, device):
    assert run(example, ANYMETAL_DEVICE=device.id) == EXAMPLE_OUTPUT


@pytest.mark.usefixtures("checker")
def test_the_example_has_no_fault_on_the_check_device(example):
    assert run(example, ANYMETAL_DEVICE="check") == EXAMPLE_OUTPUT


@pytest.mark.only_on("cpu", "metal")
def test_the_example_builds_against_an_install(c_library, device, tmp_path):
    need("pkg-config", "pkg-config")
    stage = tmp_path / "my stage"
    script = MAKE_WITH_LIBRARY_BUILT + "make install-c PREFIX=/opt/am"
    run(*SHELL, script, cwd=ROOT, DESTDIR=stage, C_LIBRARY=c_library)

    libraries = stage / "opt" / "am" / "lib"
    search = {"PKG_CONFIG_PATH": libraries / "pkgconfig"}
    assert run("pkg-config", "--modversion", "anymetal", **search) == f"{am.__version__}\n"
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "anymetal", **search))
    run("cc", ROOT / "examples" / "dot_product.c", *flags, f"-Wl,-rpath,{libraries}", cwd=tmp_path)
    assert run(tmp_path / "a.out", ANYMETAL_DEVICE=device.id) == EXAMPLE_OUTPUT


def test_the_tutorial_prints_what_it_shows(build, device, tmp_path):
    page = "docs/tutorials/c.md"
    for program, shown in zip(code_blocks(page, "c"), code_blocks(page, "text"), strict=True):
        (tmp_path / "program.c").write_text(program)
        assert run(build(tmp_path / "program.c"), ANYMETAL_DEVICE=device.id) == shown


@pytest.mark.only_on("cpu", "metal")
def test_the_manuals_commands_install_and_build(c_library, device, tmp_path):
    need("pkg-config", "pkg-config")
    page = "docs/tutorials/c.md"
    (tmp_path / "program.c").write_text(code_blocks(page, "c")[0])
    install = shell_sample("docs/installing.md", "install-c")
    script = f'{MAKE_WITH_LIBRARY_BUILT}{install}cd "$HOME"\n{shell_sample(page)}'
    run(*SHELL, script, cwd=ROOT, HOME=tmp_path, C_LIBRARY=c_library)
    assert run(tmp_path / "a.out", ANYMETAL_DEVICE=device.id) == code_blocks(page, "text")[0]


def test_the_references_grid(build, tmp_path):
    (grid,) = code_blocks("docs/c.md", "c")
    (tmp_path / "grid.c").write_text(
        "#include <stdio.h>\n#include <anymetal.h>\n"
        f'int main(void) {{ {grid} printf("%zu", grid.count[1]); }}\n'
    )
    assert run(build(tmp_path / "grid.c")) == "480"


@pytest.mark.not_on("metal")  # Metal would not take bitcode from our clang.
def test_a_metallib_opens_by_path_and_as_bytes(build, device, blend_metallib):
    output = run(build(HERE / "metallib.c"), blend_metallib, ANYMETAL_DEVICE=device.id)
    assert output == "8.5 6.5 6.5 4.5\n" * 2


def test_the_header_is_also_cpp():
    need("c++", "g++")
    run("c++", "-std=c++11", *WARNINGS, "-fsyntax-only", "-x", "c++", INCLUDE / "anymetal.h")


@pytest.mark.only_on("cpu")
def test_with_no_python_the_compiler_is_on_the_path_or_asked_for(example, device, tmp_path):
    import ziglang

    bare = {"PATH": tmp_path, "ANYMETAL_CLANG": None, "ANYMETAL_DEVICE": device.id}
    result = attempt(example, **bare)
    assert result.returncode == 1
    assert all(part in result.stderr for part in ("clang 22", "apt install", "ANYMETAL_CLANG"))

    (tmp_path / "zig").symlink_to(f"{ziglang.__path__[0]}/zig")
    assert run(example, **bare) == EXAMPLE_OUTPUT
