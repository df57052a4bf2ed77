"""Tinygrad's METAL device, on each of ours."""

import pytest

from ..api.helpers import run_script

pytestmark = pytest.mark.in_a_new_process

PREAMBLE = """
import anymetal.compat.tinygrad
from tinygrad import Context, Tensor, TinyJit, dtypes, nn
random = np.random.default_rng(0)
"""


@pytest.fixture
def run(device, tmp_path):
    pytest.importorskip("tinygrad", reason="tinygrad is not installed")
    return lambda script: run_script(script, device, PREAMBLE, DEV="METAL", XDG_CACHE_HOME=tmp_path)


@pytest.mark.long
def test_products_of_tiles_and_reductions(run):
    script = """
    for dtype in (np.float32, np.float16):
        a, b = random.integers(-4, 5, (2, 32, 32)).astype(dtype)
        product = Tensor(a) @ Tensor(b)
        print(product.device, np.array_equal(product.numpy(), a @ b))
    x = random.random(1000, np.float32)
    print(np.allclose(Tensor(x).softmax().numpy(), np.exp(x) / np.exp(x).sum(), rtol=1e-5, atol=0))
    """
    assert run(script).split() == ["METAL", "True", "METAL", "True", "True"]


def test_a_small_network_learns(run):
    script = """
    points = random.uniform(-1, 1, (64, 2)).astype(np.float32)
    x, y = Tensor(points), Tensor((points[:, :1] * points[:, 1:] > 0).astype(np.float32))
    first, second = (
        Tensor(random.normal(size=shape).astype(np.float32)) for shape in [(2, 16), (16, 1)]
    )
    optimiser = nn.optim.SGD([first, second], lr=1)

    @TinyJit
    def step():
        optimiser.zero_grad()
        loss = ((x @ first).relu() @ second).binary_crossentropy_logits(y).backward()
        optimiser.step()
        return loss.realize()

    with Context(TRAINING=1):
        losses = [step().item() for _ in range(200)]
    print(losses[0] > 0.5, losses[-1] < 0.15)
    """
    assert run(script) == "True True\n"
