"""Installs the Racket package, and runs its tests, its example, its benchmark and its manual."""

import re
import shutil

import pytest

from ..manual import ROOT, code_blocks, shell_sample
from ..programs import SHELL, attempt, need, run
from .helpers import HERE, MAKE_WITH_LIBRARY_BUILT

pytestmark = pytest.mark.in_a_new_process

PACKAGE = "racket/anymetal"
SUITES = sorted({path.stem for path in (ROOT / PACKAGE).glob("tests/*.rkt")} - {"common"})


@pytest.fixture(scope="session")
def checkout(c_library, tmp_path_factory):
    """A copy of what the package needs of a built checkout, since installing writes into it."""
    need("raco", "racket")
    root = tmp_path_factory.mktemp("racket") / "my chéckout"
    shutil.copytree(
        ROOT / PACKAGE, root / PACKAGE, ignore=shutil.ignore_patterns("compiled", "doc")
    )
    links = {name: ROOT / name for name in ("Makefile", "Cargo.toml")}
    links["tests/bindings/kernels.metal"] = HERE / "kernels.metal"
    links[f"target/release/{c_library.name}"] = c_library
    for name, target in links.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).symlink_to(target)
    return root


@pytest.fixture(scope="session")
def installed(checkout):
    """The environment in which the package is installed."""
    environment = {"PLTADDONDIR": checkout.parent / "addons", "ANYMETAL_C_LIBRARY": None}
    install = ["raco", "pkg", "install", "--batch", "--deps", "fail", "--no-docs", f"./{PACKAGE}"]
    run(*install, cwd=checkout, **environment)
    return environment


@pytest.fixture
def racket(installed, device):
    return lambda *arguments: run("racket", *arguments, ANYMETAL_DEVICE=device.id, **installed)


MARKS = {"memory": [pytest.mark.heavy, pytest.mark.long], "pitfalls": [pytest.mark.long]}


@pytest.mark.parametrize(
    "suite", [pytest.param(suite, marks=MARKS.get(suite, [])) for suite in SUITES]
)
def test_suite(racket, checkout, suite, device):
    if suite == "memory" and device.id.startswith("metal"):
        pytest.skip("each of its tests needs /proc or more memory than a Mac may have")
    output = racket("-l-", "raco", "test", checkout / PACKAGE / "tests" / f"{suite}.rkt")
    assert re.search(r"^[1-9]\d* tests? passed", output, re.MULTILINE), output


def test_the_example(racket):
    assert racket(ROOT / "examples" / "collatz.rkt") == "6171 takes 261 steps\n"


def test_the_benchmark(racket):
    output = racket(ROOT / "benchmarks" / "products.rkt", "300", "20")
    assert "[300 x 20] [20 x 1]: Racket" in output
    assert "[20 x 300] [300 x 1]: Racket" in output


@pytest.mark.not_on("metal")  # There, a parameter's type is spelt differently.
def test_the_tutorial_prints_what_it_shows(racket, tmp_path):
    page = "docs/tutorials/racket.md"
    (tmp_path / "program.rkt").write_text("".join(code_blocks(page, "racket")))
    assert racket(tmp_path / "program.rkt") == "".join(code_blocks(page, "text"))


def test_the_manuals_replacement(racket, tmp_path):
    (replacement,) = code_blocks("docs/racket.md", "racket")
    (tmp_path / "metal-ffi.rkt").write_text(replacement)
    (tmp_path / "old.rkt").write_text("""#lang racket
        (require ffi/unsafe ffi/unsafe/define ffi/cvector ffi/unsafe/cvector "metal-ffi.rkt")
        (define config (initialize-metal metallib-path))
        (define a (list->mmatrix config '((1 2) (3 4))))
        (mmatrix->list (compute-mat-mul config a a))""")
    assert racket(tmp_path / "old.rkt") == "'((7.0 10.0) (15.0 22.0))\n"


@pytest.mark.not_on("metal")  # Metal would not take bitcode from our clang.
def test_a_metallib_opens_through_both_modules(racket, blend_metallib, tmp_path):
    (tmp_path / "blend.rkt").write_text("""#lang racket
        (require anymetal anymetal/metal-ffi)
        (current-directory (vector-ref (current-command-line-arguments) 0))
        (for ([library (list (load-library "default.metallib")
                             (metal_config->library (initialize-metal metallib-path)))])
          (define blend (library-kernel library 'blend #:constants (hash 'gain 2 'biased #t)))
          (define x (list->buffer '(1 2 3 4)))
          (kernel-run blend x (make-buffer 32 #:type 'uchar) 0.5 #:threads 1)
          (displayln (list (library-kernel-names library) (buffer->list x))))
        (display-to-file "MTLB" metallib-path #:exists 'truncate)
        (with-handlers ([exn:fail:metal:compile? (compose displayln exn-message)])
          (initialize-metal metallib-path))""")
    *results, failure = racket(tmp_path / "blend.rkt", blend_metallib.parent).split("\n", 2)
    assert results == ["((blend) (0.5 0.5 0.5 0.5))"] * 2
    assert "corrupt in its header" in failure


@pytest.mark.long
@pytest.mark.only_on("cpu", "metal")
def test_the_manuals_commands_install_it(checkout, device, tmp_path):
    copy = shutil.copytree(checkout, tmp_path / "clone", symlinks=True)
    environment = {"PLTADDONDIR": tmp_path / "addons", "ANYMETAL_C_LIBRARY": None}
    script = MAKE_WITH_LIBRARY_BUILT + shell_sample("docs/installing.md", "raco")
    result = attempt(*SHELL, script, cwd=copy, **environment)
    assert result.returncode == 0, result.stderr
    program = "(require anymetal) (display (device-id (default-device)))"
    assert run("racket", "-e", program, ANYMETAL_DEVICE=device.id, **environment) == device.id


def test_the_references_sample_gives_what_it_shows(racket):
    page = (ROOT / PACKAGE / "scribblings" / "anymetal.scrbl").read_text(encoding="utf-8")
    sample, shown = re.search(
        r'@racketblock\[(.*?)\(code:comment "(.*?)"', page, re.DOTALL
    ).groups()
    assert racket("-e", f"(require anymetal) {sample}") == f"{shown}\n"


def test_a_missing_library_says_how_to_build_it(installed, tmp_path):
    environment = {**installed, "ANYMETAL_C_LIBRARY": tmp_path / "absent.so"}
    result = attempt("racket", "-l", "anymetal", **environment)
    assert result.returncode == 1
    assert "make c" in result.stderr and "absent.so" in result.stderr


@pytest.mark.long
def test_the_reference_builds_and_has_every_export(installed, checkout, tmp_path):
    source = checkout / PACKAGE / "scribblings" / "anymetal.scrbl"
    # It warns of links to Racket's own manual, which it is not told about.
    result = attempt("raco", "scribble", "--html", "--dest", tmp_path, source, **installed)
    assert result.returncode == 0, result.stderr
    defined = set(
        re.findall(r'class="Rkt\w+Def[^>]*>([^<]+)', (tmp_path / "anymetal.html").read_text())
    )

    # What `struct` makes besides is described with the struct.
    program = """(for ([module '(anymetal anymetal/metal-ffi)])
                   (module-declared? module #t)
                   (define-values (variables forms) (module->exports module))
                   (for* ([phase (append variables forms)] [export (cdr phase)])
                     (displayln (car export))))"""
    exports = run("racket", "-e", program, **installed).replace(">", "&gt;").split()
    from_struct = re.compile(r"struct:|(exn:|diagnostic|kernel-parameter).*[-?]")
    assert len(exports) > 100
    assert {name for name in exports if not from_struct.match(name)} - defined == set()
