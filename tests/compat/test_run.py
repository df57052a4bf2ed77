"""`anymetal run` and `anymetal.compat.install`."""

import sys
import textwrap

import pytest

from tests.api.helpers import PACKAGE_FOLDER, python

NAMES = "Metal, objc, Foundation, metalgpu, pymetallic, pymetal, metalcompute"
NO_LAUNCHES = "anymetal: 0 kernel launches\n"


@pytest.fixture
def run(tmp_path):
    def run(script, *words, **environment):
        (tmp_path / "é folder").mkdir(exist_ok=True)
        (tmp_path / "é folder" / "beside.py").write_text("VALUE = 7")
        (tmp_path / "é folder" / "main.py").write_text(textwrap.dedent(script), "utf-8-sig")
        words = words or ["é folder/main.py"]
        return python("-m", "anymetal", "run", *words, cwd=tmp_path, **environment)

    return run


@pytest.mark.in_a_new_process
def test_a_script_gets_the_device_its_arguments_and_its_folder(run, device):
    script = f"""
        import sys, beside, {NAMES}
        print(__name__, beside.VALUE, sys.argv[1:], Metal.MTLCreateSystemDefaultDevice())
        sys.exit(3)
    """
    result = run(script, "--device", device.id, "é folder/main.py", "--device", "-m", "--", "a b")
    assert (result.returncode, result.stderr) == (3, NO_LAUNCHES)
    assert result.stdout.startswith(
        f"__main__ 7 ['--device', '-m', '--', 'a b'] <MTLDevice {device.id}"
    )


def test_a_traceback_shows_only_the_script(run):
    result = run("open('absent')")
    assert result.returncode == 1 and result.stderr.count('  File "') == 1
    assert "main.py" in result.stderr and "FileNotFoundError" in result.stderr


def test_mistakes_in_the_command(run):
    assert "absent.py" in run("", "absent.py").stderr
    assert "No module named absent" in run("", "-m", "absent").stderr
    assert run("", "--").returncode == 2
    result = run("print(1)", "--device", "cuda:99", "é folder/main.py")
    assert (result.returncode, result.stdout) == (1, "") and "cuda:99" in result.stderr


def test_modules(run):
    assert "nothing to build" in run("", "-m", "metalgpu", "build").stdout
    assert "succeeded" in run("", "-m", "pymetallic.scripts.demo", "--quick_test").stdout


def test_child_processes_are_served(run):
    result = run("""
        import multiprocessing, subprocess, sys
        from metalgpu.buffer import Buffer

        def name():
            return Buffer.__module__

        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(pool.apply(name), flush=True)
            subprocess.run([sys.executable, "-c", "from pymetallic.metallic import Kernel"])
    """)
    assert (result.stdout, result.stderr) == ("anymetal.compat.metalgpu.buffer\n", NO_LAUNCHES)


@pytest.mark.only_on("cpu")
@pytest.mark.usefixtures("device")
def test_the_launches_of_all_threads_and_processes_are_counted(run):
    script = """
        import atexit, os, subprocess, sys, threading, anymetal, metalcompute
        source = "kernel void k(device int* x) {}"
        kernel, x = anymetal.compile(source).k, anymetal.zeros(1, "i4")
        kernel.submit(x, threads=1).wait()
        if len(sys.argv) == 1:
            if os.fork() == 0:
                kernel(x, threads=1)
                sys.exit()
            os.wait()
            subprocess.run([sys.executable, __file__, "child"])
            threading.Timer(0.1, lambda: kernel(x, threads=1)).start()
            atexit.register(kernel, x, threads=1)
            metalcompute.Device().kernel(source).function("k")(1, b"1234")
            kernel(threads=1)
        os._exit(0)
    """
    result = run(script, ANYMETAL_DEVICE="cpu")
    assert result.stderr.count("anymetal: ") == 1 and "ArgumentError" in result.stderr
    assert result.stderr.endswith("anymetal: 6 kernel launches\n")


MLX_WITH_METAL = """
import types
metal = types.SimpleNamespace(is_available=lambda: True)
fast = types.SimpleNamespace(metal_kernel="Apple's")
disable_compile = lambda: None
"""


@pytest.mark.parametrize("asked", [None, "cpu"])
@pytest.mark.only_on("cpu")
@pytest.mark.usefixtures("device")
def test_mlx_keeps_the_real_metal_unless_another_device_is_asked_for(run, tmp_path, asked):
    (tmp_path / "é folder" / "mlx").mkdir(parents=True)
    (tmp_path / "é folder" / "mlx" / "core.py").write_text(MLX_WITH_METAL)
    result = run("import mlx.core; print(mlx.core.fast.metal_kernel)", ANYMETAL_DEVICE=asked)
    assert result.stdout.startswith("<function metal_kernel" if asked else "Apple's")
    assert ("any that MLX made on Apple's Metal" in result.stderr) == (not asked)


def test_a_child_keeps_its_own_sitecustomize_and_imports_no_more(run, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("VALUE = 5")
    script = """
        import subprocess, sys
        child = "import sys; print(sys.modules['sitecustomize'].VALUE, 'numpy' in sys.modules)"
        subprocess.run([sys.executable, "-c", child])
    """
    assert run(script, PYTHONPATH=f"{tmp_path}:{PACKAGE_FOLDER}").stdout == "5 False\n"


def test_the_real_packages_are_shadowed_only_on_request(tmp_path):
    (tmp_path / "metalgpu.py").write_text("")
    script = """
import sys, anymetal.compat, anymetal.compat.metalgpu, metalgpu
assert not hasattr(metalgpu, "Interface")
try:
    anymetal.compat.install()
except anymetal.Error as error:
    print(error)
del sys.modules["metalgpu"]
anymetal.compat.install()
anymetal.compat.install()
import metalgpu.buffer
from Metal import *
assert metalgpu is anymetal.compat.metalgpu and MTLSize(1, 2, 3).depth == NSMakeRange(0, 3).length
"""
    result = python("-c", script, cwd=tmp_path)
    assert result.stderr == "" and "another `metalgpu` is already imported" in result.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="a Mac cannot tell the pretence from the truth")
def test_only_the_projects_own_code_is_told_that_it_is_on_a_mac(run, tmp_path):
    question = "import platform, sys; print(sys.platform, platform.system(), flush=True)\n"
    (tmp_path / "site-packages").mkdir()
    (tmp_path / "site-packages" / "installed.py").write_text(question)
    (tmp_path / "child.py").write_text(question)
    script = f"""{question}import installed, subprocess, unittest.mock
subprocess.run([sys.executable, "child.py"])
with unittest.mock.patch("sys.platform", "win32"):
    print(sys.platform)
print(sys.platform, platform.machine())"""
    path = f"{tmp_path / 'site-packages'}:{PACKAGE_FOLDER}"
    result = run(script, "--as-mac", "é folder/main.py", PYTHONPATH=path)
    assert result.stdout == "darwin Darwin\nlinux Linux\ndarwin Darwin\nwin32\ndarwin arm64\n"
    assert run(question).stdout == "linux Linux\n"
