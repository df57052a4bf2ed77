import pytest

import anymetal as am

from .bench import Bench


@pytest.fixture
def checker(monkeypatch):
    """The `check` device, with its default checks."""
    if all(device.id != "check" for device in am.devices()):
        pytest.skip("the check device needs clang, which is not installed")
    monkeypatch.delenv("ANYMETAL_CHECK", raising=False)
    return am.device("check")


@pytest.fixture
def bench(checker):
    return Bench(checker)
