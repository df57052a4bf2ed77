"""What a kernel's parameters accept, and what they refuse."""

import array
import ctypes
import dataclasses

import numpy as np
import pytest

import anymetal as am

from ..scalars import INTEGERS
from .helpers import build

SCALARS = {"bool": np.bool_, **INTEGERS, "half": np.float16, "float": np.float32}
COPIED_TYPES = [
    *SCALARS,
    *("bfloat", "float3", "float4", "packed_float3", "int2", "float3x3", "Particle", "Scene"),
]
COPIERS = """
struct Particle { char tag; float3 position; half mass; };
struct Scene { Particle particles[2]; packed_float3 light; uint flags[3]; float2x2 turn; };
kernel void count(device atomic_uint* n) { atomic_fetch_add_explicit(n, 1, memory_order_relaxed); }
kernel void by_pointer(device float* out, constant float* values,
                       uint i [[thread_position_in_grid]]) { out[i] = values[i]; }
kernel void by_reference(device float& out, device const float& value) { out = value; }
""" + "".join(
    f"kernel void copy_{name}(device {name}* out, device const {name}* value,"
    " uint i [[thread_position_in_grid]]) { out[i] = value[i]; }\n"
    for name in COPIED_TYPES
)


def copier(device, type_name):
    return build(device, COPIERS)[f"copy_{type_name}"]


def received(device, type_name, value, count=1):
    """The elements that a kernel sees when its read-only parameter is given `value`."""
    kernel = copier(device, type_name)
    out = np.zeros(count, kernel.parameters[0].dtype)
    kernel(out, value, threads=count)
    return out


def floats(count):
    return np.arange(count, dtype=np.float32)


class TestArrays:
    @pytest.mark.parametrize("name", SCALARS)
    def test_each_scalar_type_takes_its_dtype(self, device, name):
        values = np.array([1, 0, 100], SCALARS[name])
        assert received(device, name, values, 3).tolist() == values.tolist()

    def test_bfloat(self, device):
        values = np.array([1.5, -2.0, 3e38], am.bfloat16)
        assert received(device, "bfloat", values, 3).tobytes() == values.tobytes()

    @pytest.mark.parametrize("resident", [False, True])
    def test_float64_is_refused_with_the_cure(self, device, resident):
        x = device.array(np.ones(4)) if resident else np.ones(4)
        with pytest.raises(am.ArgumentError) as error:
            build(device).scale(x, 2, threads=4)
        for part in ("`x`", "float64", "float32", "astype"):
            assert part in str(error.value)

    @pytest.mark.parametrize("dtype", [np.int32, np.float16, np.complex64, ">f4", "U1", "M8[s]"])
    def test_other_element_types_are_refused(self, device, dtype):
        with pytest.raises(am.ArgumentError, match="`x`"):
            build(device).scale(np.zeros(4, dtype), 2, threads=4)

    def test_signedness_must_match(self, device):
        with pytest.raises(am.ArgumentError, match="int32"):
            build(device).increment(np.zeros(4, np.int32), threads=4)

    def test_python_objects_are_not_bytes(self, device):
        with pytest.raises(am.ArgumentError, match="object"):
            copier(device, "uchar")(np.array([None]), b"12345678", threads=8)

    @pytest.mark.parametrize("shape", [(8,), (2, 4)])
    def test_float4_takes_float32(self, device, shape):
        out = received(device, "float4", floats(8).reshape(shape), 2)
        assert out.tolist() == [[0, 1, 2, 3], [4, 5, 6, 7]]

    def test_atomic_uint_takes_uint32(self, device):
        count = np.zeros(1, np.uint32)
        build(device, COPIERS).count(count, threads=100)
        assert count[0] == 100

    def test_rows_of_three_are_not_float3(self, device):
        with pytest.raises(am.ArgumentError, match="packed_float3"):
            received(device, "float3", floats(12).reshape(4, 3))

    def test_rows_of_three_are_packed_float3(self, device):
        rows = floats(12).reshape(4, 3)
        assert received(device, "packed_float3", rows, 4).tolist() == rows.tolist()

    def test_a_byte_type_takes_anything(self, device):
        values = np.array([1.5, 2.5])
        assert received(device, "uchar", values, 16).tobytes() == values.tobytes()

    def test_any_object_with_the_buffer_protocol(self, device):
        a = array.array("f", [1, 2])
        b = (ctypes.c_float * 2)(10, 20)
        out = bytearray(8)
        build(device).add(a, b, memoryview(out).cast("f"), threads=2)
        assert np.frombuffer(out, np.float32).tolist() == [11, 22]

    @pytest.mark.parametrize(
        "select",
        [np.s_[::2, :], np.s_[:, 1::3], np.s_[::-1, ::-1], np.s_[1:3, 2:5]],
        ids=["rows", "columns", "reversed", "block"],
    )
    def test_a_strided_array_is_read_and_written(self, device, select):
        whole, expected = floats(24).reshape(4, 6), floats(24).reshape(4, 6)
        part = whole[select]
        offsets = 100 * floats(part.size)
        expected[select] += offsets.reshape(part.shape)
        build(device).add(part, offsets, part, threads=part.size)
        np.testing.assert_array_equal(whole, expected)

    def test_a_transposed_array_is_seen_in_row_order(self, device):
        assert received(device, "float", floats(4).reshape(2, 2).T, 4).tolist() == [0, 2, 1, 3]

    def test_a_broadcast_array_is_read(self, device):
        assert received(device, "float", np.broadcast_to(floats(2), (2, 2)), 4).tolist() == [
            *(0, 1, 0, 1)
        ]

    @pytest.mark.parametrize("offset", [1, 4])
    def test_a_misaligned_array(self, device, offset):
        memory = np.zeros(64, np.uint8)
        out = memory[offset : offset + 32].view(np.float32)
        copier(device, "float4")(out, floats(8), threads=2)
        assert out.tolist() == floats(8).tolist()
        assert not memory[:offset].any() and not memory[offset + 32 :].any()

    @pytest.mark.parametrize("resident", [False, True])
    def test_an_array_passed_twice(self, device, resident):
        source = """kernel void twice(device float* a, device float* b,
                                      uint i [[thread_position_in_grid]]) {
            a[i] += 1; b[i] *= 2; a[i] += 3;
        }"""
        x = device.array(floats(100)) if resident else floats(100)
        build(device, source).twice(x, x, threads=100)
        np.testing.assert_array_equal(x, (floats(100) + 1) * 2 + 3)

    def test_overlapping_outputs_keep_both_sets_of_writes(self, device):
        source = "kernel void ends(device float* a, device float* b) { a[3] = -1; b[0] = -2; }"
        x = floats(6)
        build(device, source).ends(x[:4], x[2:], threads=1)
        assert x.tolist() == [0, 1, -2, -1, 4, 5]

    def test_interleaved_outputs_keep_both_sets_of_writes(self, device):
        source = """kernel void both(device float* a, device float* b,
                                     uint i [[thread_position_in_grid]]) { a[i] = 1; b[i] = 2; }"""
        x = np.zeros(6, np.float32)
        build(device, source).both(x[::2], x[1::2], threads=3)
        assert x.tolist() == [1, 2, 1, 2, 1, 2]

    def test_read_only_memory_is_refused_as_an_output(self, device):
        x = floats(4)
        x.flags.writeable = False
        for output in (x, memoryview(x.tobytes()).cast("f")):
            with pytest.raises(am.ArgumentError, match="read-only"):
                build(device).scale(output, 2, threads=4)
        assert received(device, "float", x, 4).tolist() == [0, 1, 2, 3]

    def test_a_reference_takes_what_a_pointer_takes(self, device):
        library = build(device, COPIERS)
        out = np.zeros(3, np.float32)
        library.by_pointer(out, [4, 5, 6], threads=3)
        library.by_reference(out[1:], np.array([9], np.float32), threads=1)
        library.by_pointer(out, 7, threads=1)
        assert out.tolist() == [7, 9, 6]

    def test_an_array_without_dimensions_is_written(self, device):
        x = np.array(3, np.float32)
        build(device).scale(x, 2, threads=1)
        assert x == 6


class TestNumbers:
    @pytest.mark.parametrize("name", INTEGERS)
    def test_integers_must_fit(self, device, name):
        limits = np.iinfo(SCALARS[name])
        assert received(device, name, [limits.min, limits.max], 2).tolist() == [
            limits.min,
            limits.max,
        ]
        for value in (limits.min - 1, limits.max + 1, 10**60):
            with pytest.raises(am.ArgumentError, match="`value`"):
                received(device, name, value)

    @pytest.mark.parametrize(
        ("name", "value", "expected"),
        [
            ("float", 3, 3),
            ("float", 10**20, np.float32(1e20)),
            ("float", 2**127, 2.0**127),
            ("float", 0.1, np.float32(0.1)),
            ("float", np.float64(0.5), 0.5),
            ("float", np.int16(-7), -7),
            ("float", np.float16(1.5), 1.5),
            ("float", -np.inf, -np.inf),
            ("half", 0.1, np.float16(0.1)),
            ("uint", np.int64(5), 5),
            ("uchar", np.int64(5), 5),
            ("int", True, 1),
            ("bool", True, True),
            ("bool", np.True_, True),
        ],
    )
    def test_a_number_is_converted(self, device, name, value, expected):
        assert received(device, name, value)[0] == expected

    def test_bfloat_numbers(self, device):
        assert received(device, "bfloat", 1.5)[0] == 1.5
        assert received(device, "float", am.bfloat16.type(2.5))[0] == 2.5

    @pytest.mark.parametrize(
        ("name", "value"),
        [
            ("int", 1.5),
            ("int", np.nan),
            ("float", 1e39),
            ("half", 70000),
            ("bool", 2),
            ("float", 1j),
            ("float", np.complex64(1j)),
            ("float", "1"),
            ("float", None),
            ("float", {"x": 1}),
            ("float", [1, "2"]),
            ("float4", (1, 2, 3)),
            ("float4", [(1, 2, 3, 4, 5)]),
        ],
    )
    def test_what_does_not_fit_is_refused(self, device, name, value):
        with pytest.raises(am.ArgumentError, match="`value"):
            received(device, name, value)

    def test_a_list_that_holds_itself_is_refused(self, device):
        endless = []
        endless.append(endless)
        with pytest.raises(am.ArgumentError, match="`value`"):
            received(device, "float", endless)

    def test_sequences_fill_arrays_vectors_and_matrices(self, device):
        assert received(device, "int", range(3), 3).tolist() == [0, 1, 2]
        assert received(device, "int2", (4, 5)).tolist() == [[4, 5]]
        rows = [[1, 2, 3], [4, 5, 6], [7, 8, 9]]
        assert received(device, "float3", rows, 3)[:, :3].tolist() == rows
        assert received(device, "float3x3", rows)[0, :, :3].tolist() == rows

    @pytest.mark.parametrize("value", [1.0, np.float32(1), [1.0, 2.0]])
    def test_numbers_are_refused_as_an_output(self, device, value):
        with pytest.raises(am.ArgumentError, match="`x`"):
            build(device).scale(value, 2, threads=1)

    def test_a_long_list(self, device):
        assert received(device, "int", list(range(3000)), 3000).tolist() == list(range(3000))


@dataclasses.dataclass
class Particle:
    tag: int
    position: object
    mass: float


PARTICLE = {"tag": -3, "position": (1, 2, 3), "mass": 0.5}


def assert_is_particle(record):
    assert (record["tag"], record["mass"]) == (-3, 0.5)
    assert record["position"][:3].tolist() == [1, 2, 3]


class TestStructs:
    def test_the_dtype_has_the_real_layout(self, device):
        dtype = copier(device, "Particle").parameters[0].dtype
        assert [dtype.fields[name][1] for name in dtype.names] == [0, 16, 32]
        assert dtype.itemsize == 48

    @pytest.mark.parametrize(
        "value", [PARTICLE, Particle(**PARTICLE), Particle(-3, np.array([1.0, 2.0, 3.0]), 0.5)]
    )
    def test_a_dict_or_dataclass_is_packed(self, device, value):
        assert_is_particle(received(device, "Particle", value)[0])

    def test_nested_fields(self, device):
        value = {
            "particles": [PARTICLE, Particle(**PARTICLE)],
            "light": (7, 8, 9),
            "flags": [4, 5, 6],
            "turn": [(0, 1), (-1, 0)],
        }
        (scene,) = received(device, "Scene", value)
        assert_is_particle(scene["particles"][1])
        assert [scene[name].tolist() for name in ("light", "flags", "turn")] == [
            [7, 8, 9],
            [4, 5, 6],
            [[0, 1], [-1, 0]],
        ]

    def test_a_struct_takes_its_dtype_a_record_of_it_or_bytes(self, device):
        records = received(device, "Particle", [PARTICLE, PARTICLE], 2)
        for value in (records, device.array(records), records.tobytes(), records.view(np.uint8)):
            assert_is_particle(received(device, "Particle", value, 2)[1])
        assert_is_particle(received(device, "Particle", records[1])[0])

    def test_a_dtype_with_another_layout_is_refused(self, device):
        packed = np.zeros(16, [("tag", "i1"), ("position", "f4", 3), ("mass", "f2")])
        with pytest.raises(am.ArgumentError, match="Particle"):
            received(device, "Particle", packed)

    def test_a_dtype_with_another_field_type_is_refused(self, device):
        layout = {"names": list(PARTICLE), "offsets": [0, 16, 32], "itemsize": 48}
        wrong = np.zeros(1, {**layout, "formats": ["i1", ("i4", 3), "f2"]})
        with pytest.raises(am.ArgumentError, match="Particle"):
            received(device, "Particle", wrong)

    @pytest.mark.parametrize(
        ("value", "named"),
        [
            ({"tag": 1, "position": (1, 2, 3)}, "mass"),
            ({**PARTICLE, "colour": 1}, "colour"),
            ({**PARTICLE, "tag": 300}, "tag"),
            ({**PARTICLE, 5: 1}, "5"),
        ],
    )
    def test_a_wrong_field_is_named(self, device, value, named):
        with pytest.raises(am.ArgumentError, match=named):
            received(device, "Particle", value)

    def test_a_dict_is_refused_as_an_output(self, device):
        with pytest.raises(am.ArgumentError, match="`out`"):
            copier(device, "Particle")(PARTICLE, PARTICLE, threads=1)


class TestOrder:
    SOURCE = """kernel void digits(threadgroup uint* scratch [[threadgroup(0)]],
                                   constant uint& last [[buffer(9)]],
                                   uint i [[thread_position_in_grid]],
                                   device uint* out [[buffer(3)]],
                                   constant uint& first) {
        scratch[i] = first * 10 + last;
        out[i] = scratch[i];
    }"""

    def test_positions_go_by_index_with_threadgroup_memory_last(self, device):
        out = np.zeros(1, np.uint32)
        build(device, self.SOURCE).digits(1, out, 2, am.threadgroup(16), threads=1, group_size=1)
        assert out[0] == 12

    def test_names(self, device):
        out = np.zeros(1, np.uint32)
        kernel = build(device, self.SOURCE).digits
        kernel(3, scratch=am.threadgroup(16), last=4, out=out, threads=1, group_size=1)
        assert out[0] == 34

    @pytest.mark.parametrize(
        ("positional", "named", "message"),
        [
            ((), {}, "`k`"),
            ((2, 3), {}, "takes 2 .* but got 3"),
            ((2,), {"k": 3}, "`k`"),
            ((2,), {"factor": 3}, "`factor`"),
            ((2,), {"i": 3}, "`i`"),
            ((am.threadgroup(16),), {}, "`k`"),
        ],
    )
    def test_a_wrong_list_is_refused(self, device, positional, named, message):
        x = floats(4)
        with pytest.raises(am.ArgumentError, match=message):
            build(device).scale(x, *positional, **named, threads=4)
        assert x.tolist() == [0, 1, 2, 3]

    @pytest.mark.parametrize("keyword", ["timeout", "options"])
    def test_the_launch_keeps_its_own_keywords(self, device, keyword):
        source = (
            f"kernel void put(device uint* out, constant uint& {keyword}) {{ *out = {keyword}; }}"
        )
        out = np.zeros(1, np.uint32)
        with pytest.raises(am.ArgumentError, match=f"`{keyword}`"):
            build(device, source).put(out, threads=1, **{keyword: 5})
        build(device, source).put(out, 6, threads=1)
        assert out[0] == 6

    def test_a_threadgroup_pointer_takes_only_a_size(self, device):
        x = np.zeros(4, np.uint32)
        for wrong in (16, x.copy()):
            with pytest.raises(am.ArgumentError, match="`scratch`"):
                build(device).reverse(x, wrong, threads=4, group_size=4)


def test_a_strided_view_of_a_buffer_keeps_what_another_argument_wrote(device):
    source = "kernel void k(device float* a, device float* b) { a[0] = 1; b[2] = 2; }"
    view = device.zeros(4).numpy()
    build(device, source).k(view[::2], view, threads=1)
    assert view.tolist() == [1, 0, 2, 0]


TYPED = """
struct Pair { float a; int b; };
kernel void typed(device float* out, constant Pair& pair, threadgroup int* scratch) {}
"""


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("out", 2.5, "given a floating-point number"),
        ("out", [1, 2], "given a sequence of 2"),
        ("out", "text", "not str"),
        ("out", np.zeros(1), "holds float64"),
        ("out", np.frombuffer(bytes(4), np.float32), "given an array of float32"),
        ("out", am.threadgroup(16), "given threadgroup(16)"),
        ("pair", 3, "given an integer"),
        ("pair", {"a": 1}, "given named fields"),
        ("pair", np.zeros(1, "f4, f4"), "given an array of records of 8 bytes"),
        ("pair", b"1234", "given an array of uint8"),
        ("scratch", np.zeros(4, np.int32), "given an array of int32"),
        ("scratch", True, "given a bool"),
    ],
)
def test_an_error_has_the_parameters_type_and_the_arguments(device, name, value, words):
    types = {"out": "device float*", "pair": "constant Pair&", "scratch": "threadgroup int*"}
    good = {"out": device.zeros(1), "pair": {"a": 1, "b": 2}, "scratch": am.threadgroup(16)}
    with pytest.raises(am.ArgumentError) as error:
        build(device, TYPED).typed(**good | {name: value}, groups=1, group_size=1)
    # Apple's reflection does not name these types.
    if not device.id.startswith("metal") or name == "out":
        assert str(error.value).startswith(f"parameter `{name}` ({types[name]}) of kernel `typed`")
    assert words in str(error.value)


@pytest.mark.not_on("metal")  # Apple's reflection does not tell a reference from a pointer.
def test_errors_about_the_list_have_types_too(device):
    scale, x = build(device).scale, device.zeros(1)
    with pytest.raises(am.ArgumentError, match=r"`device float\* x`, `constant float& k`.*integer"):
        scale(x, 2.5, 3, threads=1)
    with pytest.raises(am.ArgumentError, match=r"\(device float\*\).*buffer of float32.*integer"):
        scale(x, 2.5, x=3, threads=1)
