"""Faults in tensor code."""

import numpy as np
import pytest

from .bench import Bench

BEFORE = """#include <MetalPerformancePrimitives/MetalPerformancePrimitives.h>
using namespace mpp::tensor_ops;
#define SQUARE(start) tensor(start, extents<int, 8, 8>())
template <int N> using Product = matmul2d<matmul2d_descriptor(8, 8, 8), execution_simdgroups<N>>;
"""
X = np.arange(64).reshape(8, 8)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (
            """threadgroup float staged[64];
            staged[t] = x[t];  // note
            BUG(, BARRIER);
            Product<2>().run(SQUARE(staged), SQUARE(x), SQUARE(y));  // error""",
            "data race",
        ),
        (
            """threadgroup float staged[64];
            if (t < BUG(56, 64)) staged[t] = x[t];
            BARRIER;
            Product<2>().run(SQUARE(staged), SQUARE(x), SQUARE(y));  // error, note""",
            "uninitialised",
        ),
        (
            """auto left = tensor(x, dextents<int, 2>(8, 8), array<int, 2>{1, BUG(9, 8)});
            Product<2>().run(left, SQUARE(x), SQUARE(y));  // error""",
            "out-of-bounds read",
        ),
        ("Product<BUG(4, 2)>().run(SQUARE(x), SQUARE(x), SQUARE(y));  // error", "needs 32 N"),
        (
            """if (t < BUG(20, 32)) {
                Product<1>().run(SQUARE(x), SQUARE(x), SQUARE(y));  // error, note
            }""",
            "without all 32 threads",
        ),
        (
            """auto part = tensor(x, dextents<int, 2>(8, BUG(7, 8))).slice<8, 8>(0, 0);  // error
            Product<2>().run(part, SQUARE(x), SQUARE(y));""",
            "reach beyond its tensor",
        ),
        (
            """float unused = SQUARE(x)[BUG(8, 7), 0];  // error
            Product<2>().run(SQUARE(x), SQUARE(x), SQUARE(y));""",
            "outside a tensor's extents",
        ),
    ],
)
def test_a_planted_fault(checker, body, words):
    y = Bench(checker, language_version="4.0").plant(body, words, before=BEFORE)
    np.testing.assert_array_equal(y.reshape(8, 8), X @ X)
