"""Values for function constants: for each kernel, one choice that its package's host code makes."""

import re

import anymetal as am

Value = bool | int

# llama.cpp's names, without `FC_`.
_LLAMA: dict[str, Value] = {
    "bin_op": 2,
    "bin_f": 2,
    "count_equal_nsg": 8,
    "dsv4_hc_n_hc": 4,
    "flash_attn_ext_blk_ncpsg": 64,
    "flash_attn_ext_blk_nqptg": 8,
    "flash_attn_ext_has_mask": True,
    "flash_attn_ext_pad_has_mask": True,
    "flash_attn_ext_pad_ncpsg": 64,
    "flash_attn_ext_vec_has_mask": True,
    "flash_attn_ext_vec_nsg": 1,
    "flash_attn_ext_vec_nwg": 32,
    "flash_attn_ext_vec_reduce_DV": 128,
    "flash_attn_ext_vec_reduce_NWG": 32,
    "gated_delta_net_K": 1,
    "gated_delta_net_ne20": 128,
    "gated_delta_net_ne30": 1,
    "lightning_indexer_nh": 64,
    "moe_reduce_n_expert_used": 8,
    "mul_mm_bc_out": True,
    "mul_mm_id_map0_ne02": 128,
    "mul_mm_ne12": 1,
    "mul_mm_ne13": 1,
    "mul_mm_r2": 1,
    "mul_mm_r3": 1,
    "mul_mv_mma_ne00": 4096,
    "mul_mv_mma_ne12": 1,
    "mul_mv_mma_nsg": 4,
    "mul_mv_mma_r2": 1,
    "mul_mv_mma_r3": 1,
    "mul_mv_ne12": 1,
    "mul_mv_nsg": 2,
    "mul_mv_nxpsg": 8,
    "mul_mv_r2": 1,
    "mul_mv_r3": 1,
    "solve_tri_k": 32,
    "solve_tri_n": 64,
    "solve_tri_nsg": 8,
    "ssm_conv_bs": 64,
    "ssm_conv_nc": 4,
    "ssm_conv_silu": True,
    "sum_rows_op": 11,
    "top_k_mask_has_score": True,
    "top_k_mask_vec": True,
    "topk_moe_gating": 0,
    "topk_moe_n_expert": 128,
    "topk_moe_top_k": 8,
    "topk_moe_with_norm": True,
    "unary_op": 104,
}

# MLX's names, which candle shares. The transform has 512 points.
_MLX: dict[str, Value] = {
    "align_K": True,
    "align_N": True,
    "blocks": 32,
    "do_causal": True,
    "elems_per_thread_": 8,
    "is_power_of_2_": True,
    "ker_h": 3,
    "ker_w": 3,
    "radix_8_steps_": 3,
    "rader_m_": 1,
    "str_h": 1,
    "str_w": 1,
    "tgp_h": 8,
    "tgp_w": 8,
    "window_size": 0,
}

# Rader's algorithm, for 17 times 8 points.
_RADER: dict[str, Value] = {
    "is_power_of_2_": False,
    "rader_4_steps_": 2,
    "rader_m_": 8,
    "radix_8_steps_": 1,
}


def for_kernel(kernel: am.Kernel) -> dict[str | int, Value]:
    """Each constant that the kernel uses. Switches that are not listed above are off."""
    known = {f"FC_{name}": value for name, value in _LLAMA.items()} | _MLX
    known |= _flash_attention(kernel.name)
    if kernel.name.startswith("rader_fft"):
        known |= _RADER

    def value(constant: am.Constant) -> Value:
        if constant.type == "bool":
            return known.get(constant.name, False)
        if constant.name.endswith("_steps_"):
            return known.get(constant.name, 0)
        return known[constant.name]

    return {constant.name: value(constant) for constant in kernel.constants}


def _flash_attention(name: str) -> dict[str, Value]:
    """llama.cpp's strides between keys and between values, in blocks, follow from a head's size."""
    sizes = re.search(r"_dk(\d+)_dv(\d+)", name)
    if sizes is None:
        return {}
    key, value = map(int, sizes.groups())
    block = 32 if re.search(r"_q\d_\d_dk", name) else 1
    strides = {"ns10": key // block, "ns20": value // block}
    return {
        "FC_flash_attn_ext_nsg": 8 if key >= 512 else 4,
        **{f"FC_flash_attn_ext_{name}": stride for name, stride in strides.items()},
        **{f"FC_flash_attn_ext_vec_{name}": stride for name, stride in strides.items()},
    }
