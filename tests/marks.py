"""Chooses where a test's cases run."""

import pytest

import anymetal as am


def need_language(device, version):
    """Skips the test on a macOS that is too old for a version of the language."""
    try:
        device.compile("", language_version=version)
    except am.DeviceError as error:
        pytest.skip(str(error))


def long_after(count, cases):
    """The cases for `parametrize`, with all but the first `count` marked `long`."""
    return [
        pytest.param(
            *(case if isinstance(case, tuple) else [case]),
            marks=[] if position < count else [pytest.mark.long],
        )
        for position, case in enumerate(cases)
    ]
