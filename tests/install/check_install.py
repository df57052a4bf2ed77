"""Uses the last commit from outside the checkout, as a wheel and as a git dependency.

It builds everything afresh, so it is not part of the suite: run it with `make test-install`.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

MAIN_RS = """
fn main() -> anymetal::Result<()> {
    let library = anymetal::Device::system_default()?.compile(
        "kernel void square(device int* x, uint i [[thread_position_in_grid]]) { x[i] *= x[i]; }",
    )?;
    let mut x = [2_i32, 3, 4];
    library.kernel("square")?.launch(anymetal::Grid::threads(3)).arg(&mut x).run()?;
    println!("{x:?}");
    Ok(())
}
"""


def run(*command, cwd, **environment):
    """Runs a command that knows nothing of this checkout's Python, and returns its output."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if name not in ("ANYMETAL_CLANG", "PYTHONPATH", "VIRTUAL_ENV")
    }
    return subprocess.check_output(command, cwd=cwd, env=inherited | environment, text=True)


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """The `bin` folder of a new environment in which only the wheel was installed."""
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "venv", "environment", cwd=folder)
    programs = folder / "environment" / "bin"
    run(programs / "pip", "wheel", "--no-deps", f"git+{ROOT.as_uri()}", cwd=folder)
    (wheel,) = folder.glob("anymetal-*-cp311-abi3-*.whl")
    run(programs / "pip", "install", wheel, cwd=folder)
    return programs


def test_the_wheel_runs_the_demo(programs, tmp_path):
    assert run(programs / "anymetal", "demo", cwd=tmp_path).count(" ms   right\n") == 4
    assert (tmp_path / "anymetal-demo.png").exists()


def test_the_wheel_is_typed(programs):
    (package,) = programs.parent.glob("lib/*/site-packages/anymetal")
    assert (package / "py.typed").exists() and (package / "_native.pyi").exists()


def test_a_crate_depends_on_ours_by_git_url(programs, tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src" / "main.rs").write_text(MAIN_RS)
    (tmp_path / "Cargo.toml").write_text(
        '[package]\nname = "user"\nedition = "2024"\n\n'
        f'[dependencies]\nanymetal = {{ git = "{ROOT.as_uri()}" }}\n'
    )
    # The crate finds the compiler through the `python3` on the path, which has `ziglang`.
    path = f"{programs}{os.pathsep}{os.environ['PATH']}"
    assert run("cargo", "run", "--quiet", cwd=tmp_path, PATH=path) == "[4, 9, 16]\n"
