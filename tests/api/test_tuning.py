"""Timing, tuning and profiles."""

import json

import numpy as np
import pytest

import anymetal as am

from .helpers import build, finish

TUNABLE = """
constant uint stride [[function_constant(0)]];
kernel void advance(device uint* x, uint i [[thread_position_in_grid]]) { x[i] += stride / 10; }
"""

UNUSUAL_ARGUMENTS = """
struct Step { device float* x; float3 by; };
kernel void advance(constant Step& step, uint i [[thread_position_in_grid]]) {
    step.x[i] += step.by.y;
}

constant uint value [[function_constant(0)]];
kernel void put(device uint2* x, uint i [[thread_position_in_grid]]) { x[i] = value / 10; }
"""


def test_a_benchmark_leaves_its_arguments_alone(device):
    x, buffer = np.ones(64, np.float32), device.array(np.ones(64, np.float32))
    for argument in x, buffer:
        timing = build(device).scale.benchmark(argument, 2, threads=64, options={"runs": 3})
        assert timing.runs == 3 and 0 < timing.best <= timing.median
        assert set(np.asarray(argument)) == {1}


def test_tuning_passes_over_choices_that_fail_or_change_the_result(device):
    x = np.zeros(64, np.uint32)
    options = {"constants": {"stride": [10, 11, 20]}, "group_sizes": [32, 4096], "runs": 1}
    tuning = build(device, TUNABLE).advance.autotune(x, threads=64, options=options)
    timed = [(t.constants["stride"], t.group_size) for t in tuning.trials if t.problem is None]
    assert timed == [(10, 32), (11, 32)] and len(tuning.trials) == 6
    assert not x.any()
    tuning.kernel(x, threads=64, group_size=tuning.group_size)
    assert set(x) == {1}


@pytest.mark.parametrize("options", [{"runs": 0}, {"rnus": 3}, 5])
def test_wrong_options_are_refused(device, options):
    with pytest.raises(am.ArgumentError, match="runs"):
        build(device).nothing.benchmark(threads=1, options=options)


@pytest.mark.parametrize(
    "options",
    [{"group_sizes": 64}, {"constants": {"stride": 10}}, {"constants": [10]}, {"tolerance": "1%"}],
)
def test_a_wrong_choice_is_refused_by_name(device, options):
    with pytest.raises(am.ArgumentError, match=f"^{next(iter(options))}"):
        build(device).nothing.autotune(threads=1, options=options)


def test_a_profile_has_compiles_and_launches(device, tmp_path):
    path = tmp_path / "a trace.json"
    with am.profile(path):
        with pytest.raises(am.ArgumentError, match="already"), am.profile(tmp_path / "other"):
            pass
        kernel = device.compile("kernel void traced(device int* x) { *x = 1; }").traced
        kernel(np.zeros(1, np.int32), threads=1)
    events = json.loads(path.read_text())["traceEvents"]
    assert {"compile", "launch"} <= {event["cat"] for event in events}
    assert any("traced" in event["name"] for event in events)
    assert all(event["ph"] == "X" and event["dur"] >= 0 for event in events)


def test_a_profile_has_grids_and_sizes_and_prints_as_a_table(device, commands, tmp_path):
    library, x = build(device), device.zeros(100, np.uint32)
    with am.profile(tmp_path / "trace.json") as profile:
        assert "still being recorded" in str(profile)
        library.scale(np.ones(10, np.float32), 2, threads=10, group_size=4)
        library.scale.submit(x.view(np.float32)[:3], 2, threads=(3, 1), group_size=4).wait()
        library.reverse(x, am.threadgroup(64), groups=(1, 2), group_size=16)
        with commands.compute() as encoder:
            encoder.set_kernel(library.nothing)
            encoder.dispatch_indirect(x, 8)
        with commands.blit() as blit:
            blit.copy(x[:5], x[5:10])
        finish(commands)
    assert [
        (each.name, each.threads, each.groups, each.group_size, each.argument_bytes)
        for each in profile.launches
    ] == [
        ("scale", (10, 1, 1), (3, 1, 1), (4, 1, 1), {"x": 40, "k": 4}),
        ("scale", (3, 1, 1), (1, 1, 1), (4, 1, 1), {"x": 12, "k": 4}),
        ("reverse", (16, 2, 1), (1, 2, 1), (16, 1, 1), {"x": 400, "scratch": 64}),
        ("nothing", None, None, (8, 1, 1), {}),
    ]
    assert ("copy", 20) in [(each.name, each.nbytes) for each in profile.transfers]

    total = 1000 * sum(each.seconds for each in profile.launches[:2])
    rows = [" ".join(line.split()) for line in str(profile).splitlines()]
    assert total > 0 and f"scale 2 {total:.3f} {total / 2:.3f} 2 different" in rows
    assert any(row.endswith(" 16x2 in groups of 16") for row in rows)

    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    (details,) = [event["args"] for event in events if event["name"] == "reverse"]
    assert details == {
        "threads": [16, 2, 1],
        "groups": [1, 2, 1],
        "group_size": [16, 1, 1],
        "argument_bytes": {"x": 400, "scratch": 64},
        "device_seconds": profile.launches[2].seconds,
    }


def test_a_profile_needs_no_path_and_outlasts_errors(device, tmp_path):
    with pytest.raises(FileNotFoundError), am.profile(tmp_path / "absent" / "trace.json"):
        pass
    with pytest.raises(ZeroDivisionError), am.profile() as profile:
        device.compile("kernel void brief() {}").brief(threads=1)
        _ = 1 / 0
    assert [each.name for each in profile.launches] == ["brief"]
    assert "compile <source>" in [each.name for each in profile.compiles]
    with am.profile() as profile:
        pass
    assert str(profile) == "nothing was recorded"


def test_an_array_in_a_struct_is_a_value_and_a_buffer_there_is_copied(device):
    x = device.zeros(8)
    step = {"x": x, "by": np.array([1.0, 2.0, 3.0])}
    device.compile(UNUSUAL_ARGUMENTS).advance.benchmark(step, threads=8, options={"runs": 1})
    assert not x.numpy().any()


def test_raw_bytes_must_agree_exactly(device):
    options = {"constants": {"value": [10, 11, 20]}, "group_sizes": [8], "runs": 1}
    tuning = device.compile(UNUSUAL_ARGUMENTS).put.autotune(
        np.zeros(8, "V8"), threads=8, options=options
    )
    assert [trial.problem is None for trial in tuning.trials] == [True, True, False]
