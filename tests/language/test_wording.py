"""What source means does not depend on how clang words its messages."""

import pytest

from ..api.helpers import run_script
from ..oracle.clang import compiler

# Each line needs a repair at the place of one of clang's errors.
SOURCE = """
    constant uint2 sides = uint2(8, 4);
    struct S { float x; float get() const device { float y = 2 * x; return y; } };
    int pick(float2) { return 2; } int pick(float3) { return 3; }
    kernel void k(device float* out) {
        float4 own = 7;
        out[0] = (out[0] ? *(device float4*)out : own).x;
        out[1] = half(1.5bf);
        float few[sides.x];
        out[2] = sizeof few;
        constant char* text = "a";
        out[3] = *text + 7 / 0;
        out[4] = ((device S*)out)->get();
        out[5] = pick({1, 2, 3});
    }"""


@pytest.mark.only_on("cpu")  # Every device has the same front end.
def test_repairs_need_only_the_places_of_errors(device, tmp_path):
    real = compiler()
    garbler = tmp_path / real.name
    garbler.write_text(f"""#!/bin/bash
        set -o pipefail
        {{ "{real}" "$@" 2>&1 >&3 | sed -E 's/: (error|warning|note): .*/: \\1: ?/' >&2; }} 3>&1""")
    garbler.chmod(0o755)
    script = f"""
        out = np.zeros(6, np.float32)
        am.compile({SOURCE!r}).k(out, threads=1)
        print(out.tolist())"""
    output = run_script(script, device, ANYMETAL_CLANG=garbler)
    assert output == "[7.0, 1.5, 32.0, 104.0, 14.0, 3.0]\n"
