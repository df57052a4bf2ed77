"""Finding devices, and their facts."""

import numpy as np
import pytest

import anymetal as am

from .helpers import COMMON, PRELUDE, run_script


def test_devices_are_listed_best_first():
    kinds = [device.id.partition(":")[0] for device in am.devices()]
    assert kinds and kinds == sorted(kinds, key=["metal", "cuda", "cpu", "check"].index)


def test_a_device_is_found_by_its_id():
    for device in am.devices():
        assert {am.device(device.id)} == {device}
        assert device.id in repr(device) and device.name in repr(device)
    assert len({device.registry_id for device in am.devices()}) == len(am.devices())


def test_the_default_is_the_first_present(monkeypatch):
    monkeypatch.delenv("ANYMETAL_DEVICE", raising=False)
    assert am.device() == am.devices()[0]


def test_the_environment_chooses_the_default(monkeypatch, tmp_path):
    device = am.devices()[-1]
    monkeypatch.setenv("ANYMETAL_DEVICE", device.id)
    (tmp_path / "common.metal").write_text(PRELUDE + COMMON)
    made = [
        am.compile(PRELUDE + COMMON, math="safe"),
        am.load(tmp_path / "common.metal"),
        am.array([1]),
        am.zeros(1, np.uint8),
        am.empty(1, np.uint8, storage="private"),
    ]
    assert {each.device for each in made} == {device}


@pytest.mark.parametrize("id", ["cuda:99", "cpu:1", "metal:99", "gpu", "cuda:x", ""])
def test_an_absent_device_is_an_error(id):
    with pytest.raises(am.DeviceError, match=f"`{id}`"):
        am.device(id)


def test_an_unknown_id_gets_the_list_of_ids():
    with pytest.raises(am.DeviceError, match="`metal`, `cuda`, `cpu`, `check`"):
        am.device("gpu")


def test_an_absent_default_is_never_replaced(monkeypatch):
    monkeypatch.setenv("ANYMETAL_DEVICE", "cuda:99")
    with pytest.raises(am.DeviceError, match="ANYMETAL_DEVICE"):
        am.zeros(1)


def test_facts(device):
    assert device.name.strip()
    traits = (device.low_power, device.headless, device.removable, device.unified_memory)
    assert all(isinstance(trait, bool) for trait in traits)
    assert device.limits.max_buffer_length >= 256 << 20


@pytest.mark.not_on("metal")  # Its limits are the hardware's.
def test_portable_devices_have_apples_limits(device):
    assert device.limits == am.Limits(
        max_threads_per_group=1024,
        max_group_size=(1024, 1024, 1024),
        max_threadgroup_memory=32768,
        max_buffer_length=device.limits.max_buffer_length,
        max_inline_bytes=4096,
        max_buffers=31,
        constant_offset_alignment=4,
        execution_width=32,
    )


@pytest.mark.only_on("cpu", "cuda")
def test_a_missing_compiler_gives_the_install_command(device, tmp_path):
    script = """
    try:
        am.compile(SOURCE)
    except am.DeviceError as error:
        print(error)
    """
    assert "pip install" in run_script(script, device, ANYMETAL_CLANG=tmp_path / "absent")


def test_errors_share_a_base():
    for error in (am.CompileError, am.ArgumentError, am.KernelError, am.DeviceError):
        assert issubclass(error, am.Error)


def test_the_public_names_are_those_declared():
    # `compat` appears once something has imported it.
    # pytest adds names that start with `@` to an installed package that has a plugin.
    assert {name for name in dir(am) if not name.startswith(("_", "@"))} <= {*am.__all__, "compat"}
    assert all(each.__doc__ for each in map(am.__dict__.get, am.__all__) if callable(each))
