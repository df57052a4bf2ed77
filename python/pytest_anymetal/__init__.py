"""A pytest plug-in: the `metal_device` fixture, and the options of `anymetal run`.

Pytest loads this module in every run, so it lies outside the package and imports that only for a
test that asks for the fixture, or for an option.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    import anymetal


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("anymetal")
    group.addoption(
        "--anymetal",
        action="store_true",
        help="run the kernels of MLX, PyTorch and other Metal packages on anymetal, "
        "and fail if none is launched",
    )
    group.addoption("--anymetal-device", metavar="ID", help="as --anymetal, on this device")
    group.addoption(
        "--anymetal-as-mac",
        action="store_true",
        help="as --anymetal, and tell the code in this folder that it is on a Mac",
    )
    group.addoption(
        "--anymetal-sarif",
        metavar="FILE",
        help="write kernel faults, compile errors and warnings as SARIF",
    )
    group.addoption(
        "--metal-devices",
        metavar="IDS",
        help="comma-separated ids of the devices for `metal_device` (default: all present)",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """A `conftest.py` may import MLX or PyTorch and ask for a GPU, so this comes before any."""
    options = early_config.known_args_namespace
    serves = options.anymetal or options.anymetal_as_mac or options.anymetal_device is not None
    if serves or options.anymetal_sarif:
        from ._run import begin

        begin(early_config, serves)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "metal_device" in metafunc.fixturenames and not _chooses_its_own(metafunc):
        ids = _device_ids(metafunc.config)
        metafunc.parametrize("metal_device", ids, indirect=True, scope="session")


@pytest.fixture(scope="session")
def metal_device(request: pytest.FixtureRequest) -> anymetal.Device:
    """Each device present in turn, or each that --metal-devices names."""
    import anymetal

    return anymetal.device(request.param)


def _chooses_its_own(metafunc: pytest.Metafunc) -> bool:
    for marker in metafunc.definition.iter_markers("parametrize"):
        names = marker.args[0] if marker.args else marker.kwargs["argnames"]
        if "metal_device" in (names.replace(",", " ").split() if isinstance(names, str) else names):
            return True
    return False


def _device_ids(config: pytest.Config) -> list[str]:
    import anymetal

    if chosen := config.getoption("metal_devices"):
        return [id.strip() for id in chosen.split(",")]
    return [device.id for device in anymetal.devices()]
