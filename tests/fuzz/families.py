"""The kinds of random kernel that are compared with the interpreter. Each maps a seed to a case."""

from .blocks import blocks
from .generator import generate
from .matrices import tensors, tiles
from .staged import staged
from .textures import textures

FAMILIES = {
    "statements": lambda seed: generate(seed).case(),
    "tiles": tiles,
    "tensors": tensors,
    "staged": staged,
    "textures": textures,
    "blocks": blocks,
}
