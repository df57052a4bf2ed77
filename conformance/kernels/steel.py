"""The parameter structs of MLX's tiled kernels, of which candle has older copies."""

from .support import strides, tiles


def gemm_params(m, n, k, lda, ldb, tile=(32, 32, 16)):
    """For one batch, and an output whose rows are contiguous."""
    return {
        "M": m, "N": n, "K": k, "lda": lda, "ldb": ldb, "ldd": n,
        "tiles_m": tiles(m, tile[0]), "tiles_n": tiles(n, tile[1]),
        "batch_stride_a": 0, "batch_stride_b": 0, "batch_stride_d": m * n, "batch_ndim": 1,
        "swizzle_log": 0, "gemm_k_iterations_aligned": k // tile[2],
    }  # fmt: skip


def attention_params(q, k, scale, tile):
    """Axes are head, position and feature. Values are laid out as keys, and results as queries."""
    (heads, queries, size), keys = q.shape, k.shape[1]
    query_strides, key_strides = ([x.size, *strides(x)[:2]] for x in (q, k))
    return {
        "B": 1, "H": heads, "D": size, "qL": queries, "kL": keys,
        "gqa_factor": heads // len(k), "scale": scale, "qL_off": keys - queries,
        "NQ": tiles(queries, tile[0]), "NQ_aligned": queries // tile[0],
        "NK": tiles(keys, tile[1]), "NK_aligned": keys // tile[1],
        "qL_rem": queries % tile[0], "kL_rem": keys % tile[1],
        "Q_strides": query_strides, "O_strides": query_strides,
        "K_strides": key_strides, "V_strides": key_strides,
    }  # fmt: skip
