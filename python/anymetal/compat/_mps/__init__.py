"""PyTorch's "mps" device, for a build of PyTorch that lacks it.

An "mps" tensor is a CPU tensor whose storage is marked. PyTorch's own operators run on the CPU, and
Python sees the device that a Mac would show, so a program takes the paths that it takes there.
"""

from . import autograd, mode, operators, queries


def install() -> None:
    queries.install()
    operators.install()
    autograd.install()
    mode.install()
