"""`compile_shader` on PyTorch's tensors."""

import pytest

from anymetal.compat.torch import compile_shader

torch = pytest.importorskip("torch", reason="PyTorch is not installed")

pytestmark = pytest.mark.only_on("cpu", "cuda")

SOURCE = """
kernel void affine(device float* x, constant float& scale, constant long* shifts,
                   uint i [[thread_position_in_grid]]) {
    x[i] = x[i] * scale + shifts[i % 2];
}
kernel void narrow(device float* x, constant half& a, constant int* b) { x[0] = a + b[1]; }
kernel void number(device float* x, uint2 at [[thread_position_in_grid]],
                   uint2 group [[threadgroup_position_in_grid]]) {
    x[at.y * 4 + at.x] = group.y * 10 + group.x;
}
struct Pair { device float* items[2]; };
kernel void gather(device float* x, constant Pair& pair, uint i [[thread_position_in_grid]]) {
    x[i] = pair.items[i][0];
}
"""


@pytest.fixture
def library(served):
    return compile_shader(SOURCE)


@pytest.fixture
def ones(device):
    place = "cuda" if device.id.startswith("cuda") else "cpu"
    if place == "cuda" and not torch.cuda.is_available():
        pytest.skip("this PyTorch is built without CUDA")
    return lambda *shape: torch.ones(*shape, device=place)


def test_a_thread_runs_for_each_element_of_the_first_tensor(library, ones):
    values = ones(2, 1500)
    library.affine(values, 2.0, [10, 20])
    assert values.flatten().tolist() == [12, 22] * 1500


def test_a_view_is_bound_at_its_offset_whatever_its_strides(library, ones):
    values = ones(6)
    library.affine(values[1::2], 2.0, [0, 0])
    assert values.tolist() == [1, 2, 2, 2, 1, 1]


def test_threads_and_group_size(library, ones):
    values = ones(2, 4)
    library.number(values, threads=(4, 2), group_size=(2, 1))
    assert values.tolist() == [[0, 0, 1, 1], [10, 10, 11, 11]]


def test_a_threadgroup_is_one_row_by_default(library, ones):
    values = ones(2, 4)
    library.number(values, threads=(4, 2))
    assert values.tolist() == [[0] * 4, [10] * 4]


def test_arg_casts_narrow_numbers(library, ones):
    values = ones(1)
    library.narrow(values, 0.5, [1, 2], arg_casts={1: "fp16", 2: "int32"})
    assert values.item() == 2.5


def test_a_list_of_tensors_is_an_array_of_pointers(library, ones):
    values = ones(2)
    library.gather(values, [ones(1) * 3, ones(1) * 4])
    assert values.tolist() == [3, 4]


def test_kernels_are_attributes(library):
    assert dir(library) == ["affine", "gather", "narrow", "number"]
    assert not hasattr(library, "missing")


def test_misuse_raises(library, ones):
    with pytest.raises(SyntaxError, match="undeclared"):
        compile_shader("kernel void broken() { missing(); }")
    with pytest.raises(RuntimeError, match="argument 1"):
        library.affine(ones(2), "two", [0, 0])
    with pytest.raises(RuntimeError, match="only ints"):
        library.affine(ones(2), 2.0, [0, 0.5])
    with pytest.raises(RuntimeError, match="same number of dimensions"):
        library.number(ones(8), threads=(4, 2), group_size=2)


def test_an_empty_tensor_launches_nothing(library, ones):
    values = ones(2)
    library.affine(values[:0], 2.0, [0, 0])
    library.affine(ones(0), 2.0, [0, 0])
    assert values.tolist() == [1, 1]
