"""The faults of NVIDIA's assembler that our PTX is steered round.

To see which of them a driver has: pytest tests/api/test_cuda_assembler.py --devices cuda -rP
"""

import ctypes
import dataclasses
import re
import subprocess

import numpy as np
import pytest

from anymetal import _native

from .helpers import build

# It reads three words, and writes a fourth.
FRAME = """.version 7.5
.target sm_75
.address_size 64
.visible .entry entry(.param .u64 words) {{
    .reg .pred %p; .reg .b32 %a, %b, %c, %n, %t, %out; .reg .f32 %f; .reg .b64 %at, %x, %y;
    ld.param.u64 %at, [words];
    ld.global.u32 %a, [%at]; ld.global.u32 %b, [%at+4]; ld.global.u32 %c, [%at+8];
    {body}
    st.global.u32 [%at+12], %out;
    ret;
}}
"""
NEGATE, HIDDEN_NEGATE = "neg.s32 %n, %a;", "not.b32 %n, %a; add.s32 %n, %n, 1;"


@dataclasses.dataclass
class Fault:
    body: str
    workaround: tuple[str, str]
    inputs: list[int]
    right: int
    cuda_versions: list[str]
    """Those whose assembler is known to have it."""
    least_capability: int = 7


FAULTS = {
    "negated bound": Fault(
        f"""{NEGATE} mov.b32 %out, 1; mov.b32 %t, 0;
        again: mad.lo.s32 %out, %out, 3, %b; add.s32 %t, %t, -1;
        setp.gt.s32 %p, %t, %n; @%p bra again;""",
        (NEGATE, HIDDEN_NEGATE),
        inputs=[13, 0, 0],
        right=3**13,
        cuda_versions=["12.0", "12.8", "13.0", "13.5"],
    ),
    "negation in a maximum of three": Fault(
        f"{NEGATE} max.s32 %t, %c, %n; max.s32 %out, %t, %b;",
        (NEGATE, HIDDEN_NEGATE),
        inputs=[-9, 2, 3],
        right=9,
        cuda_versions=["12.8", "13.0"],
        least_capability=9,
    ),
    "high word of a product": Fault(
        """cvt.u64.u32 %y, %b; mov.b32 %out, %a;
        again: .pragma "nounroll"; cvt.u64.u32 %x, %out; mul.lo.s64 %x, %x, %y;
        mov.b64 {_, %t}, %x; mad.lo.s32 %out, %t, 1000, 7;
        add.s32 %c, %c, -1; setp.gt.s32 %p, %c, 0; @%p bra again;""",
        ("mov.b64 {_, %t}, %x;", "shr.u64 %x, %x, 32; cvt.u32.u64 %t, %x;"),
        inputs=[5, 3, 2],
        right=7,
        cuda_versions=["12.0", "12.8", "13.0", "13.5"],
    ),
    "borrow from a high word": Fault(
        """mul.hi.u32 %t, %a, %b; cvt.u64.u32 %x, %t; cvt.u64.u32 %y, %c;
        sub.s64 %x, %x, %y; shr.u64 %x, %x, 32; cvt.u32.u64 %out, %x;""",
        ("sub.s64 %x, %x, %y;", "not.b64 %y, %y; add.s64 %y, %y, %x; add.s64 %x, %y, 1;"),
        inputs=[5, 3, 0],
        right=0,
        cuda_versions=["13.0"],
        least_capability=9,
    ),
    "negative zero": Fault(
        """mov.b32 %f, %a; setp.gt.f32 %p, %f, 0f3F800000;
        selp.f32 %f, 0f3F800000, 0f80000000, %p; mov.b32 %out, %f;""",
        ("selp.f32", "selp.b32"),
        inputs=[0, 0, 0],
        right=-(2**31),
        cuda_versions=["12.0", "12.8", "13.0", "13.5"],
    ),
}


class Driver:
    """NVIDIA's library itself, which gets PTX that nothing has mended."""

    def __init__(self, device):
        self.device, self.library = device, ctypes.CDLL("libcuda.so.1")
        index = int(device.id.partition(":")[2] or 0)
        gpu = self.ask(ctypes.c_int, "cuDeviceGet", index)
        version = self.ask(ctypes.c_int, "cuDriverGetVersion").value
        self.cuda_version = f"{version // 1000}.{version % 1000 // 10}"
        major_capability = 75
        self.capability = self.ask(
            ctypes.c_int, "cuDeviceGetAttribute", major_capability, gpu
        ).value
        self.context = self.ask(ctypes.c_void_p, "cuDevicePrimaryCtxRetain", gpu)

    def call(self, name, *arguments):
        assert getattr(self.library, name)(*arguments) == 0, name

    def ask(self, kind, name, *arguments):
        answer = kind()
        self.call(name, ctypes.byref(answer), *arguments)
        return answer

    def run(self, body, inputs):
        words = self.device.array([*inputs, 0], np.int32)
        address = ctypes.c_uint64(_native._lend(words))
        self.call("cuCtxPushCurrent_v2", self.context)
        try:
            module = self.ask(ctypes.c_void_p, "cuModuleLoadData", FRAME.format(body=body).encode())
            entry = self.ask(ctypes.c_void_p, "cuModuleGetFunction", module, b"entry")
            parameters = (ctypes.c_void_p * 1)(ctypes.addressof(address))
            self.call("cuLaunchKernel", entry, 1, 1, 1, 1, 1, 1, 0, None, parameters, None)
            self.call("cuCtxSynchronize")
            self.call("cuModuleUnload", module)
        finally:
            self.ask(ctypes.c_void_p, "cuCtxPopCurrent_v2")
        return int(words.numpy()[3])


def driver_release():
    query = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"]
    try:
        return subprocess.check_output(query, text=True).split()[0]
    except (OSError, subprocess.CalledProcessError):
        return "unknown"


@pytest.mark.only_on("cuda")
@pytest.mark.parametrize("name", FAULTS)
def test_the_fault_and_its_workaround(device, name):
    fault, driver = FAULTS[name], Driver(device)
    plain = driver.run(fault.body, fault.inputs)
    verdict = "lacks" if plain == fault.right else "has"
    print(
        f"driver {driver_release()} (CUDA {driver.cuda_version}) on {device.name} {verdict} "
        f"the fault '{name}': {plain} for {fault.right}"
    )
    assert driver.run(fault.body.replace(*fault.workaround), fault.inputs) == fault.right
    if driver.cuda_version in fault.cuda_versions and driver.capability >= fault.least_capability:
        assert plain != fault.right


def counted_down(bound):
    return f"1; for (T k = 0; k > {bound}; --k) r = r * 3 + c"


# With a = -9, b = 13 and c = 0.
NEGATIONS = {
    "bound": (counted_down("-b"), 3**13),
    "chosen bound": (counted_down("(c > 0 ? a : -b)"), 3**13),
    "clamped bound": (counted_down("min(T(-b), a)"), 3**13),
    "widened bound": (counted_down("T(-short(b))"), 3**13),
    "maximum": ("max(max(c, T(-a)), T(b - 11))", 9),
    "minimum": ("min(min(c, T(-b)), a)", -13),
}


@pytest.mark.parametrize(("name", "dtype"), [("short", "i2"), ("int", "i4"), ("long", "i8")])
@pytest.mark.parametrize("use", NEGATIONS)
def test_a_negation_keeps_its_sign(device, use, name, dtype):
    statements, right = NEGATIONS[use]
    source = f"""using T = {name};
    kernel void k(device T* x) {{ T a = x[0], b = x[1], c = x[2], r = {statements}; x[3] = r; }}"""
    kernel, x = build(device, source).k, np.array([-9, 13, 0, 0], dtype)
    kernel(x, threads=1)
    assert x[3] == np.array(right).astype(dtype)
    if device.id.startswith(("cpu", "cuda")):
        assert not re.search(r"\bneg\.s", _native._code(kernel, "sm_90"))


def test_the_high_word_of_a_product_is_taken_before_the_next_factor(device):
    source = """kernel void k(device uint* x) {
        uint r = x[0];
        _Pragma("nounroll") for (uint k = 0; k < x[2]; ++k) r = mulhi(r, x[1]) * 1000 + 7;
        x[3] = r;
    }"""
    kernel, x = build(device, source).k, np.array([4_000_000_000, 3_000_000_000, 3, 0], np.uint32)
    kernel(x, threads=1)
    right = int(x[0])
    for _ in range(3):
        right = ((right * int(x[1]) >> 32) * 1000 + 7) % 2**32
    assert x[3] == right
    if device.id.startswith(("cpu", "cuda")):
        assert not re.search(r"mov\.b64\s+\{[^}]*, %", _native._code(kernel, "sm_90"))


def test_subtracting_zero_from_a_high_word_borrows_nothing(device):
    source = """kernel void k(device const uint* x, device long* y) {
        y[0] = (long(mulhi(x[0], x[1])) - long(x[2])) >> 32;
        y[1] = mulhi(-5l, long(x[2]));
    }"""
    kernel, y = build(device, source).k, np.ones(2, np.int64)
    for subtrahend, right in (0, 0), (1, -1):
        kernel(np.uint32([5, 3, subtrahend]), y, threads=1)
        assert y.tolist() == [right, right]
    if device.id.startswith(("cpu", "cuda")):
        assert "sub.s64" not in _native._code(kernel, "sm_90")


def test_a_saturated_byte_equals_its_limit(device):
    source = """kernel void k(device const uchar4* x, device uint* y) {
        uchar4 is_full = uchar4(addsat(x[0], x[1]) >= uchar4(40, 1, 25, 255));
        *y = 31 + is_full.x + 3 * is_full.y + 5 * is_full.z + 7 * is_full.w;
    }"""
    kernel, y = build(device, source).k, np.zeros(1, np.uint32)
    for last, right in (100, 31), (200, 38):
        kernel(np.uint8([[0, 0, 0, last], [0, 0, 0, 100]]), y, threads=1)
        assert y[0] == right
    if device.id.startswith(("cpu", "cuda")):
        assert not re.search(r"\b(min|max)\.[su]16", _native._code(kernel, "sm_90"))
