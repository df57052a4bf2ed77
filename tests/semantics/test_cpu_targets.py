"""The same meaning at every lane count, and on older processors, which a new one would hide."""

import platform

import numpy as np
import pytest

import anymetal as am

from . import (
    test_barriers,
    test_bounds,
    test_control_flow,
    test_floats,
    test_integers,
    test_memory,
    test_misalignment,
    test_overwrites,
    test_shared_variables,
    test_simd_groups,
)

pytestmark = pytest.mark.only_on("cpu")


@pytest.mark.long
@pytest.mark.parametrize("lanes", [1, 4, 16, 32, 128])
def test_other_lane_counts(device, monkeypatch, lanes):
    monkeypatch.setenv("ANYMETAL_CPU_LANES", str(lanes))
    test_control_flow.test_nested_loops_with_break_continue_and_return(device)
    test_barriers.test_a_tiled_transpose_with_ragged_edges(device)
    test_barriers.test_threads_drop_out_of_a_reduction_one_round_at_a_time(device)
    test_simd_groups.test_a_waterfall_loop_groups_lanes_by_key(device)
    test_simd_groups.test_a_result_is_uniform_only_within_its_simd_group(device)
    test_memory.test_a_local_array_as_a_stack(device)
    test_memory.test_butterflies(device, np.float32, "i ^ distance")
    test_bounds.test_consecutive_indices_that_cross_an_end_or_wrap(device, "uint")
    test_shared_variables.test_a_counter_counts_every_thread(device, 32)
    for size, distance in [(8, 4), (32, 16), (256, 16), (256, 128)]:
        test_overwrites.test_partners_trade_slots(device, size, distance)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 processor")
@pytest.mark.parametrize("target", ["x86-64-v2", "x86-64-v3"])
def test_older_processors(device, monkeypatch, target):
    """These need instructions that such processors lack, where LLVM would call a library."""
    monkeypatch.setenv("ANYMETAL_CPU_TARGET", target)
    for dtype in (np.float16, am.bfloat16):
        test_floats.test_narrowing_rounds_to_nearest_even(device, dtype)
        test_floats.test_safe_arithmetic_rounds_every_step_correctly(device, dtype)
    test_floats.test_every_half_widens_exactly(device)
    test_floats.test_fma_rounds_once(device)
    test_floats.test_integers_round_to_the_nearest_float(device, np.uint64)
    test_integers.test_float_to_integer_saturates(device, np.float16)
    test_integers.test_a_wide_product_of_shorts_keeps_its_sign(device, 24)
    test_memory.test_masked_and_strided_stores_leave_the_gaps_alone(device, np.uint8)
    test_bounds.test_a_large_struct_copied_from_and_to_nowhere(device)
    test_memory.test_butterflies(device, np.uint8, "i ^ distance")
    test_misalignment.test_in_buffers(device, "float4")
    test_simd_groups.test_shuffles_between_active_lanes(device)
