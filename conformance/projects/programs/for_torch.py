"""What a project for PyTorch's "mps" device sees under `pytest --anymetal`."""

import concurrent.futures
import copy
import io

import numpy as np
import pytest
import torch
import torch.utils.checkpoint

LIBRARY = torch.mps.compile_shader("""
#include <c10/metal/error.h>
kernel void scale(device float* y, constant float* x, constant float& k,
                  uint i [[thread_position_in_grid]]) {
    y[i] = x[i] * k;
}
kernel void complain(device float* x, device c10::metal::ErrorMessages* errors) {
    constant char* text = "too large: ";
    if (x[0] > 0) c10::metal::report_error(errors, "file", 1, "function", text, long(x[0]));
}
""")


def scale(x, k):
    y = torch.empty_like(x, memory_format=torch.contiguous_format)
    LIBRARY.scale(y, x.contiguous(), k)
    return y


class Triple(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        return scale(x, 3.0)

    @staticmethod
    def backward(context, gradient):
        return scale(gradient, 3.0)


def test_it_is_available():
    assert torch.backends.mps.is_available() and torch.backends.mps.is_built()
    assert torch.mps.is_available() and torch.mps.device_count() == 1
    torch.mps.synchronize()


@pytest.mark.parametrize(
    "move",
    [
        lambda x: x.to("mps"),
        lambda x: x.to(device=torch.device("mps", 0), dtype=torch.float16),
        lambda x: x.to(torch.ones(1, device="mps")),
        lambda x: x.type_as(torch.ones(1, device="mps")),
        lambda x: torch.as_tensor(x, device="mps"),
        lambda x: torch.as_tensor(x.numpy(), device="mps"),
        lambda x: torch.ones_like(x, device="mps"),
        lambda x: torch.ones(1, device="mps").new_ones(2),
        lambda x: copy.deepcopy(x.to("mps")),
        lambda x: x.to("mps").to_sparse().to_dense(),
    ],
)
def test_a_tensor_on_it_shares_nothing_with_the_cpu(move):
    on_cpu = torch.ones(2)
    moved = move(on_cpu).add_(1)
    back = moved.cpu().add_(1)
    assert (str(moved.device), moved.is_mps, moved.is_cpu) == ("mps:0", True, False)
    assert on_cpu.is_cpu and back.is_cpu and moved.to("cpu", torch.float64).is_cpu
    assert (on_cpu.tolist(), moved.tolist(), back.tolist()) == ([1, 1], [2, 2], [3, 3])
    assert moved.to("mps") is moved and "device='mps:0'" in repr(moved)


def test_results_follow_their_operands():
    on_cpu, on_mps = torch.ones(2), torch.ones(2, device="mps")
    results = [on_mps[:1], on_mps * torch.tensor(2), on_mps[on_cpu > 0], *on_mps.sort()]
    assert all(each.is_mps for each in [*results, torch.vmap(torch.sin)(on_mps), on_mps.half()])
    assert on_cpu.copy_(on_mps).is_cpu and on_cpu.view_as(on_mps).is_cpu
    with torch.device("mps"):
        assert torch.ones(1).is_mps and torch.ones(1, device="cpu").is_cpu
    assert torch.ones(1).is_cpu


def test_what_a_mac_refuses_is_refused():
    on_cpu, on_mps = torch.ones(2), torch.ones(2, device="mps")
    with pytest.raises(RuntimeError, match="same device"):
        on_cpu + on_mps
    with pytest.raises(TypeError, match="float64"):
        on_mps.double()
    with pytest.raises(TypeError, match="to numpy"):
        np.asarray(on_mps)
    with pytest.raises(RuntimeError, match="CPU tensor"):
        scale(on_cpu, 2.0)
    assert scale(on_mps, torch.tensor(2.0, dtype=torch.float64)).tolist() == [2, 2]


def test_gradients_cross_devices_and_reach_kernels():
    leaf, given = torch.ones(2, requires_grad=True), torch.ones(2)
    middle = leaf.to("mps")
    seen = []
    middle.register_hook(lambda gradient: seen.append(gradient.device.type))
    output = torch.utils.checkpoint.checkpoint(
        lambda x: Triple.apply(x) ** 2, middle, use_reentrant=False
    )
    Triple.apply(output).cpu().backward(given)
    assert (leaf.grad.tolist(), seen) == ([54, 54], ["mps"])
    assert leaf.grad.is_cpu and given.is_cpu


@pytest.mark.parametrize("move", [lambda model: model.to("mps"), lambda m: m.to(device="mps")])
def test_a_model_trains(move):
    model = move(torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.BatchNorm1d(2)))
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.1)
    x = torch.randn(8, 2, device="mps", generator=torch.Generator("mps").manual_seed(0))
    losses = []
    for _ in range(5):
        optimizer.zero_grad()
        losses.append(Triple.apply(model(x)).square().mean())
        losses[-1].backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
    assert losses[-1] < losses[0] and all(each.grad.is_mps for each in model.parameters())
    torch.save(model.state_dict(), saved := io.BytesIO())
    assert torch.load(io.BytesIO(saved.getvalue()), map_location="mps")["0.weight"].is_mps
    assert all(each.is_cpu for each in model.cpu().parameters())


def test_an_operator_has_a_kernel_for_each_device():
    library = torch.library.Library("example", "DEF")
    for name in "both", "cpu_only", "anywhere":
        library.define(f"{name}(Tensor x) -> Tensor")
    library.impl("both", lambda x: scale(x, 2.0), "MPS")
    library.impl("both", lambda x: x * 5, "CPU")
    library.impl("cpu_only", lambda x: x * 5, "CPU")
    library.impl("anywhere", lambda x: scale(x, 7.0), "CompositeExplicitAutograd")
    on_cpu, on_mps, operators = torch.ones(1), torch.ones(1, device="mps"), torch.ops.example
    assert (operators.both(on_mps).item(), operators.both(on_cpu).item()) == (2, 5)
    assert operators.anywhere(on_mps).item() == 7
    with pytest.raises(NotImplementedError, match="example::cpu_only"):
        operators.cpu_only(on_mps)


def test_a_custom_operator_with_a_gradient_under_compile():
    @torch.library.custom_op("example_custom::double", mutates_args=(), device_types="mps")
    def double(x: torch.Tensor) -> torch.Tensor:
        return scale(x, 2.0)

    double.register_autograd(lambda _, gradient: double(gradient))
    x = torch.ones(3, device="mps", requires_grad=True)
    [gradient] = torch.autograd.grad(torch.compile(lambda x: double(x * 3).sum())(x), x)
    assert gradient.is_mps and gradient.tolist() == [6, 6, 6]
    with pytest.raises(NotImplementedError):
        double(torch.ones(3))


def test_an_operator_of_pytorchs_is_replaced_while_its_library_lives():
    x = torch.ones(1, device="mps")
    with torch.library._scoped_library("aten", "IMPL") as library:
        library.impl("neg", lambda x: scale(x, 9.0), "MPS")
        assert ((-x).item(), (-x.cpu()).item()) == (9, -1)
    assert (-x).item() == -1


def test_a_thread_has_the_device():
    with concurrent.futures.ThreadPoolExecutor() as pool:
        assert pool.submit(lambda: scale(torch.ones(1, device="mps"), 2.0)).result().item() == 2


def test_autocast_memory_and_events():
    start, end = (torch.mps.Event(enable_timing=True) for _ in range(2))
    before = torch.mps.current_allocated_memory()
    start.record()
    x = torch.ones(16, 16, device="mps")
    end.record()
    assert torch.mps.current_allocated_memory() - before == 1024 and start.elapsed_time(end) > 0
    with torch.autocast("mps"):
        assert (x @ x).dtype == torch.float16


def test_the_error_buffer():
    LIBRARY.complain(torch.zeros(1, device="mps"), error_buf_idx=1)
    with pytest.raises(RuntimeError, match="too large: 12"):
        LIBRARY.complain(torch.full([1], 12.0, device="mps"), error_buf_idx=1)
