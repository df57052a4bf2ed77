"""A pytest plug-in: a test that takes `metal_device` runs once on each device present.

Pytest loads this module in every run, so it lies outside the package and imports that only for a
test that asks for the fixture.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    import anymetal


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("anymetal").addoption(
        "--metal-devices",
        metavar="IDS",
        help="comma-separated ids of the devices for `metal_device` (default: all present)",
    )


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
