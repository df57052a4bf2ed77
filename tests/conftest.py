"""Runs one suite on every device.

A test that takes the `device` fixture runs on each device present and on the reference
interpreter. `--devices cpu,interpreter`, or ANYMETAL_TEST_DEVICES, narrows the choice. The `check`
device is left out unless it is named, since many tests misbehave on purpose; tests/check covers it.
"""

import functools
import os
import shutil
import tempfile
import zipfile
from pathlib import Path

import pytest

import anymetal as am
from anymetal import _native

INTERPRETER = "interpreter"
PACKAGES = ("anymetal/", "anymetal_sdk/")


def pytest_addoption(parser):
    parser.addoption(
        "--devices",
        default=os.environ.get("ANYMETAL_TEST_DEVICES"),
        help="comma-separated ids of the devices to test (default: all, and 'interpreter')",
    )
    parser.addoption("--wheel", help="refuse to run unless anymetal is installed from this wheel")


def pytest_configure(config):
    if wheel := config.getoption("wheel"):
        _check_is_installed_from(wheel, config.rootpath)

    for marker in (
        "heavy: too much work for the interpreter; runs on real devices only",
        "long: left to `make test-long`; a quicker test of the same area stays in `make test`",
        "in_a_new_process: opens the device by its id, which the interpreter lacks",
        "only_on(*back_ends): about these back ends alone (cpu, cuda, metal, interpreter)",
        "not_on(*back_ends): about behaviour that these back ends do not promise",
    ):
        config.addinivalue_line("markers", marker)

    # Tests of the language also cover what only anymetal takes.
    config.addinivalue_line("filterwarnings", "ignore:.*Apple's compiler refuses")

    # Workers of pytest-xdist inherit the folder from the process that starts them.
    if not hasattr(config, "workerinput"):
        cache = tempfile.mkdtemp(prefix="anymetal-test-cache-")
        os.environ["ANYMETAL_CACHE_DIR"] = cache
        config.add_cleanup(lambda: shutil.rmtree(cache, ignore_errors=True))


def pytest_report_header(config):
    return f"anymetal: {am.__file__} on {', '.join(_selected_ids(config))}"


def pytest_generate_tests(metafunc):
    if "device" not in metafunc.fixturenames:
        return
    selected = _selected_ids(metafunc.config)
    ids = [id for id in selected if _applies(metafunc.definition, id.partition(":")[0])]
    skip = pytest.mark.skip(reason=f"does not apply to {', '.join(selected)}")
    metafunc.parametrize(
        "device", ids or [pytest.param(None, marks=skip, id="none")], indirect=True, scope="session"
    )


@pytest.fixture(scope="session")
def device(request):
    """Each selected device in turn."""
    return _open(request.param)


@pytest.fixture(scope="session")
def interpreter():
    """The reference interpreter, for tests that compare a device with it."""
    if not _has_compiler():
        pytest.skip("the interpreter needs clang, which is not installed")
    return _open(INTERPRETER)


@pytest.fixture
def other_device(device, interpreter):
    """One that is not `device`."""
    return am.device("cpu") if device == interpreter else interpreter


@pytest.fixture
def checker(monkeypatch):
    """The `check` device, with its default checks."""
    if not _has_compiler():
        pytest.skip("the check device needs clang, which is not installed")
    monkeypatch.delenv("ANYMETAL_CHECK", raising=False)
    return am.device("check")


def _check_is_installed_from(wheel, checkout):
    packages = Path(_native.__file__).resolve().parents[1]
    if packages.is_relative_to(checkout.resolve()):
        raise pytest.UsageError(f"anymetal comes from {packages}, which is in the checkout")
    with zipfile.ZipFile(wheel) as archive:
        for name in (name for name in archive.namelist() if name.startswith(PACKAGES)):
            installed = packages / name
            if not installed.is_file() or installed.read_bytes() != archive.read(name):
                raise pytest.UsageError(f"{installed} is not that of {wheel}")


@functools.cache
def _open(id):
    return _native._open_interpreter() if id == INTERPRETER else am.device(id)


def _has_compiler():
    return any(device.id == "check" for device in am.devices())


def _selected_ids(config):
    if chosen := config.getoption("devices"):
        return [id.strip() for id in chosen.split(",")]
    ids = [device.id for device in am.devices() if device.id != "check"]
    return [*ids, INTERPRETER] if _has_compiler() else ids


def _applies(test, back_end):
    if back_end in (INTERPRETER, "check") and test.get_closest_marker("heavy"):
        return False
    if back_end == INTERPRETER and test.get_closest_marker("in_a_new_process"):
        return False
    if any(back_end in marker.args for marker in test.iter_markers("not_on")):
        return False
    return all(back_end in marker.args for marker in test.iter_markers("only_on"))
