"""Following one thread."""

import numpy as np
import pytest

import anymetal as am

KERNEL = """\
struct Item {{ float3 at; int id; }};
kernel void run(device Item* items, device char* raw, device float4* y,
                uint i [[thread_position_in_grid]]) {{
    {}
}}"""


def follow(build, body, thread=2, **options):
    arguments = np.zeros(8 * 32, np.uint8), np.zeros(64, np.int8), np.ones(32, np.float32)
    options["thread"] = thread
    return build(KERNEL.format(body)).trace(*arguments, groups=1, group_size=8, options=options)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("int a = -int(i); uint b = a;", {"a": -2, "b": 2**32 - 2}),
        ("half h = 0.5h * i; bool big = h > 0;", {"h": 1, "big": True}),
        ("float3 v = float3(1, 2, i);", {"v": (1, 2, 2)}),
        ("float4 v; v.wx = i;", {"v.x": 2, "v.w": 2}),
        ("float2x2 m(3);", {"m": [(3, 0), (0, 3)]}),
        ("short a[3] = {4, 5};", {"a": [4, 5, 0]}),
        ("int a[4]; a[i] = 7;", {"a[2]": 7}),
        ("Item it = {float3(1), 9};", {"it": {"at": (1, 1, 1), "id": 9}}),
        ("threadgroup int tile[4][8]; tile[1][i] = 6;", {"tile[1][2]": 6}),
        ("items[i].id = 5;", {"items[2].id": 5}),
        ("y[i] *= 3;", {"y[2]": (3, 3, 3, 3)}),
        ("raw[2 * i] = 1; raw[2 * i + 1] = 2;", {"raw[4:6]": [1, 2]}),
        ("((device float*)raw)[i] = 0.5;", {"*(float*)&raw[8]": 0.5}),
        ("device Item* next = items + i + 1;", {"next": "&items[3]"}),
        ("struct { device float4* to; int n; } s = {y + i, 1};", {"s": {"to": "&y[2]", "n": 1}}),
        ("uint sum = simd_sum(i);", {"sum": 28}),
    ],
)
def test_what_a_line_assigns(build, body, expected):
    parameters, line = follow(build, body).steps
    assert parameters.values == {"i": 2}
    assert (line.line, line.text.strip(), line.values) == (6, body, expected)


def test_only_the_thread_s_own_path_is_listed(build):
    kernel = build("""int halve(int n) {
        return n / 2;
    }
    kernel void run(device int* y, uint2 at [[thread_position_in_grid]]) {
        int n = at.x + at.y;
        while (n > 1) {
            if (n % 2)
                n = 3 * n + 1;
            else
                n = halve(n);
        }
    }""")
    options = {"thread": (4, 1)}
    trace = kernel.trace(np.zeros(1, np.int32), threads=(5, 3), group_size=(3, 2), options=options)
    assert trace.complete and trace.thread == (4, 1, 0)
    own = [step for step in trace.steps if step.depth == 0]
    assert [step.values["n"] for step in own if "n" in step.values] == [5, 16, 8, 4, 2, 1]
    assert [step.line for step in trace.steps[:11]] == [6, 7, 8, 9, 10, 8, 9, 12, 3, 4, 12]
    assert "n = 3 * n + 1;" in str(trace) and "| n = 16\n" in str(trace)


def test_a_loop_on_one_line_has_a_step_for_each_round(build):
    trace = follow(build, "int sum = 0;\nfor (int k = 0; k < 3; k++) sum += k + 1;")
    assert (trace.values("k"), trace.values("sum")) == ([0, 1, 2, 3], [0, 1, 3, 6])


def test_an_atomic_shows_what_this_thread_left(build):
    body = "atomic_fetch_add_explicit((device atomic_int*)&items->id, 10, memory_order_relaxed);"
    assert follow(build, body).values("items[0].id") == [30]


def test_an_endless_loop_stops_at_the_limit(build):
    trace = follow(build, "for (uint k = 0; k != 1; k += 2) y[0] = k;", limit=50)
    assert not trace.complete and len(trace.steps) == 50 and "limit" in str(trace)


def test_a_kernel_of_any_device_is_traced_in_a_huge_grid(device, interpreter):
    source = "kernel void run(device uint* y, uint i [[thread_position_in_grid]]) { y[0] = i; }"
    y = device.zeros(1, np.uint32)
    trace = device.compile(source).run.trace(y, threads=1 << 30, options={"thread": 123_456_789})
    assert trace.values("y[0]") == [123_456_789] and y.numpy()[0] == 0


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"thread": 8}, "no thread"),
        ({"thread": (0, 1)}, "no thread"),
        ({"thread": -1}, "position in the grid"),
        ({"thread": (0, 0, 0, 0)}, "position in the grid"),
        ({"thread": "0"}, "position in the grid"),
        ({"limit": 0}, "limit"),
        ({"threads": 1}, "any of thread, limit"),
    ],
)
def test_bad_options(build, options, says):
    with pytest.raises(am.ArgumentError, match=says):
        follow(build, "", **options)
