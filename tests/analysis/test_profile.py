"""The profile by source line."""

import html.parser
import shutil

import numpy as np
import pytest

import anymetal as am

from . import nsight

KERNEL = """\
float churn(float v) {{
    for (int k = 0; k < 2; k++)
        v = v * 0.5f + 1;
    return v;
}}
struct Particle {{ float4 position, velocity, colour; float mass; }};
kernel void run(device const float* x, device float* y, uint i [[thread_position_in_grid]],
                uint t [[thread_index_in_threadgroup]]) {{
    threadgroup float tile[33 * 64];
    float v = x[i];
    tile[t] = v;
    threadgroup_barrier(mem_flags::mem_threadgroup);
    v += churn(tile[63 - t]);
    {}
    y[i] = v;
}}"""


def analyze(kernel, **launch):
    x, y = np.ones(1 << 14, np.float32), np.zeros(1 << 14, np.float32)
    return kernel.analyze(x, y, **{"threads": 128, "group_size": 64} | launch)


def marked(analysis):
    [line] = [line for line in analysis.lines if "// here" in line.text]
    return line


def is_strided(line):
    return line.coalescing is not None and line.coalescing <= 0.5


def conflicts(line):
    return line.bank_conflicts > 0


def diverges(line):
    return 0 < line.active_lanes < 0.6


def repeats(line):
    return line.runs > 40


SLOWDOWNS = {
    "strided read": (is_strided, "v += x[i * 32];  // here"),
    "column write": (is_strided, "y[128 + t * 64 + i / 64] = v;  // here"),
    "one member": (is_strided, "v += ((device const Particle*)x)[i].mass;  // here"),
    "column of a tile": (conflicts, "tile[64 + t * 32] = v;  // here"),
    "rows of eight": (conflicts, "v += tile[t * 8];  // here"),
    "wide columns": (conflicts, "((threadgroup float4*)tile)[16 + t * 8] = v;  // here"),
    "one lane": (diverges, "if (t % 32 == 0)\n v = pow(v, 1.5f) + sinh(v) + tan(v);  // here"),
    "odd lanes": (diverges, "if (t & 1) v = precise::pow(v, x[0]) * tanh(v);  // here"),
    "long loop": (repeats, "for (int k = 0; k < 50; k++) v = fma(v, v, -1.0f) / 2;  // here"),
    "nested loop": (
        repeats,
        "for (int a = 0; a < 9; a++)\nfor (int b = 0; b < 9; b++) v += a * b;  // here",
    ),
}


@pytest.mark.parametrize(("symptom", "statement"), SLOWDOWNS.values(), ids=SLOWDOWNS)
def test_a_planted_slowdown_is_the_hottest_line_and_alone_has_its_symptom(
    build, symptom, statement
):
    analysis = analyze(build(KERNEL.format(statement)))
    assert analysis.hottest == marked(analysis)
    assert [line for line in analysis.lines if symptom(line)] == [analysis.hottest]


def test_a_sound_kernel_has_no_symptom(build):
    analysis = analyze(build(KERNEL.format("")))
    assert not [it for it in analysis.lines if is_strided(it) or conflicts(it) or diverges(it)]
    assert "!" not in str(analysis)


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("v += x[i + 1];", {"bytes_read": 512, "sectors": 20, "fewest_sectors": 16, "runs": 4}),
        ("v += x[0];", {"sectors": 4, "coalescing": 1}),
        ("v += x[i + 128] * x[i + 128];", {"bytes_read": 512, "sectors": 16}),
        ("((device float4*)y)[32 + i] += v;", {"bytes_written": 2048, "sectors": 128}),
        ("v += tile[0];", {"bank_passes": 4, "bank_conflicts": 0, "threadgroup_bytes": 512}),
        ("v += tile[t * 33];", {"bank_conflicts": 0}),
        ("v += tile[t * 32];", {"bank_conflicts": 4 * 31}),
        ("v += ((threadgroup half*)tile)[t];", {"bank_conflicts": 0}),
        ("if (t < 8)\nv = -v;", {"runs": 2, "active_lanes": 0.25, "operations": 2}),
        ("for (int k = 0; k < 3; k++) v += x[128 + i];", {"runs": 16, "sectors": 48}),
    ],
)
def test_the_counts_of_a_line(build, statement, expected):
    line = marked(analyze(build(KERNEL.format(statement + " // here"))))
    assert {name: getattr(line, name) for name in expected} == pytest.approx(expected)


def test_the_instances_of_a_template_add_up(build):
    kernel = build("""
    template <class T> T twice(T v) { return v + v; }  // here
    kernel void run(device float* x, device float* y) { y[0] = twice(x[0]) + twice(int(x[1])); }""")
    assert marked(analyze(kernel, threads=1, group_size=1)).runs == 2


# As Nsight Compute counted them on an H200.
COUNTED = {
    "strided": (3712, 0),
    "transpose": (4608, 0),
    "tiled_transpose": (4096, 15872),
    "reduction": (528, 1552),
    "vectors": (6144, 1024),
    "scattered": (6506, 306),
    "product": (41472, 0),
}


def modelled(device, name):
    kernel = device.compile(nsight.METAL.format(nsight.BODIES[name])).run
    x, y = np.zeros((2, nsight.ELEMENTS), np.float32)
    lines = kernel.analyze(x, y, groups=nsight.GROUPS, group_size=nsight.GROUP_SIZE).lines
    return sum(it.sectors for it in lines), sum(it.bank_conflicts for it in lines)


@pytest.mark.parametrize("name", COUNTED)
def test_the_model_gives_what_a_gpu_counted(interpreter, name):
    assert modelled(interpreter, name) == COUNTED[name]


@pytest.mark.only_on("cuda")
@pytest.mark.skipif(not shutil.which("ncu"), reason="Nsight Compute is not installed")
def test_the_model_agrees_with_this_gpu(device):
    if (measured := nsight.measure()) is None:
        pytest.skip("Nsight Compute cannot read this GPU's counters")
    for name, counts in measured.items():
        expected = counts["sectors"], counts["bank_conflicts"]
        assert modelled(device, name) == pytest.approx(expected, rel=0.1), name


def test_any_device_s_kernel_runs_on_copies_with_its_constants(device, interpreter, tmp_path):
    path = tmp_path / "my kernels" / "é.metal"
    path.parent.mkdir()
    text = """#include <metal_stdlib>
    constant int rounds [[function_constant(0)]];
    kernel void run(device float* y, metal::texture2d<float> image) {
        for (int k = 0; k < rounds; k++)
            y[k] = image.read(uint2(0)).x;  // here, naïvely
    }"""
    path.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    y, image = device.zeros(8), device.texture(np.ones((2, 2), np.float32))
    line = marked(device.load(path).kernel("run", {"rounds": 5}).analyze(y, image, threads=1))
    assert (line.file, line.line, line.runs) == (str(path), 5, 5)
    assert line.text.endswith("naïvely") and (line.bytes_read, line.bytes_written) == (20, 20)
    assert not y.numpy().any()


def test_a_write_out_of_bounds_is_shown_with_the_profile(build):
    analysis = analyze(build(KERNEL.format("y[1 << 20] = 0;")))
    assert "out of bounds of `y`" in analysis.error and analysis.error in str(analysis)


def test_an_empty_grid_is_refused(build):
    with pytest.raises(am.ArgumentError, match="empty"):
        analyze(build(KERNEL.format("")), threads=0)


def test_source_stays_text(build, tmp_path):
    comment = '// </td></code><script>alert("x")</script> &amp; <img src=x>'
    analysis = analyze(build(KERNEL.format(f"v *= 2; {comment} \x1b[2J")))
    assert comment in str(analysis) and "\x1b" not in str(analysis)
    analysis.save_html(tmp_path / "page.html")
    page, tags, texts = html.parser.HTMLParser(), set(), []
    page.handle_starttag, page.handle_data = lambda tag, _: tags.add(tag), texts.append
    page.feed((tmp_path / "page.html").read_text())
    assert not tags & {"script", "img"} and any(comment in text for text in texts)
    assert analysis._repr_html_() in (tmp_path / "page.html").read_text()
