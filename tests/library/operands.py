"""Seeded floating-point operands."""

import numpy as np

from .harness import combinations, whole_vectors


def operand_count(device, type_name="half"):
    """Enough for every half, and a million scalar floats. The interpreter takes a sample."""
    if device.id in ("interpreter", "check"):
        return 600
    return 1 << 20 if type_name == "float" else 1 << 16


def specials(dtype):
    info = np.finfo(dtype)
    positive = np.array([0, info.tiny, 0.5, 1, 1.5, 2, 2.5, 3, info.max, np.inf], dtype)
    return np.concatenate([positive, -positive, np.array([np.nan], dtype)])


def every_half():
    values = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    # Metal has no signalling NaNs.
    return np.where(np.isnan(values), np.float16(np.nan), values)


def floats(rng, count):
    """Floats of every magnitude, and more of them where the functions change their method."""
    share = count // 6
    sign = rng.choice([-1.0, 1.0], share)
    values = [
        sign * 2 ** rng.uniform(-126, 128, share),
        sign * 2 ** rng.uniform(-8, 24, share),
        sign * (1 + sign[::-1] * 2 ** rng.uniform(-24, -1, share)),
        rng.uniform(-4, 4, share),
        rng.uniform(-130, 130, share),
        rng.integers(-4000, 4000, share) * rng.choice([0.5, np.pi / 2], share),
    ]
    return np.concatenate(values).astype(np.float32)


def triples(dtype, count):
    """Three arrays: every pair of special values, then about `count` others."""
    rng = np.random.default_rng(7)
    first, second = combinations(specials(dtype), 2)
    heads = [first, second, rng.permutation(first)]
    if dtype == np.float16:
        tails = [rng.permutation(every_half())[:count] for _ in heads]
    else:
        tails = [rng.permutation(floats(rng, count)) for _ in heads]
    return whole_vectors([np.concatenate(parts) for parts in zip(heads, tails, strict=True)])
