"""Makes each device in turn the drop-in modules' default."""

import threading

import pytest

from anymetal.compat import _runtime

from .metal_program import Program


@pytest.fixture
def served(device, monkeypatch):
    monkeypatch.setattr(_runtime, "default_device", lambda: device)
    monkeypatch.setattr(_runtime, "_stray_write_warning", threading.Lock())
    return device


@pytest.fixture
def program(served):
    return Program()
