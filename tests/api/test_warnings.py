"""What the compiler warns of reaches the user."""

import pickle
import warnings

import pytest

import anymetal as am

from .helpers import build, python

SOURCE = "kernel void k(device int* x) {\n    x[0] == 1;\n    x[1] == 2;\n}\n"


def test_each_warning_points_at_the_caller_and_comes_from_the_cache_too(device):
    for _ in range(2):
        with pytest.warns(am.CompileWarning) as caught:
            device.compile(SOURCE)
        assert [each.message.diagnostics[0].line for each in caught] == [2, 3]
        assert {each.filename for each in caught} == {__file__}
        assert "x[0] == 1;" in str(caught[0].message)


@pytest.mark.in_a_new_process
def test_the_default_devices_functions_point_at_their_caller(device, tmp_path):
    (tmp_path / "k.metal").write_text("#warning mind this\n")
    with pytest.warns(am.CompileWarning, match="k.metal:1:2: warning: mind this") as caught:
        am.load(tmp_path / "k.metal")
    assert caught[0].filename == __file__


def test_a_filter_makes_them_errors(device):
    with warnings.catch_warnings():
        warnings.simplefilter("error", am.CompileWarning)
        build.__wrapped__(device)
        with pytest.raises(am.CompileWarning) as raised:
            device.compile(SOURCE)
    assert pickle.loads(pickle.dumps(raised.value)).diagnostics == raised.value.diagnostics


@pytest.mark.in_a_new_process
def test_a_worker_does_not_repeat_them(device, recwarn):
    data = pickle.dumps(device.compile(SOURCE))
    recwarn.clear()
    assert pickle.loads(data).names == ["k"] and not recwarn


@pytest.mark.in_a_new_process
@pytest.mark.parametrize("command", ["compile", "inspect"])
def test_the_command_line_prints_each_once(device, tmp_path, command):
    (tmp_path / "k.metal").write_text(SOURCE)
    result = python("-m", "anymetal", command, tmp_path / "k.metal", "--device", device.id)
    assert result.returncode == 0 and result.stderr.count("warning:") == 2
    assert "CompileWarning" not in result.stderr
