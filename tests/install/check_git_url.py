"""Installs the last commit by its git URL. `make test-install` runs this."""

import os

import pytest

from ..manual import ROOT
from .outside import assert_is_complete, install, run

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


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    return install(f"git+{ROOT.as_uri()}", tmp_path_factory.mktemp("pip"))


def test_pip_installs_it(programs, tmp_path):
    assert_is_complete(programs, tmp_path)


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
