"""Launches a kernel of a package by its unit and name."""

import functools
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import anymetal as am

from .. import mlx_instances
from ..units import PACKAGES, mlx_unit

_, *_PAIRS = Path(__file__).with_name("mlx_twins.txt").read_text().split("\n\n")
_TWINS = dict(pair.splitlines() for pair in _PAIRS)


@functools.cache
def _library(device, package, unit):
    return PACKAGES[package]()[unit].compile(device)


def _assert_same_but_for_rounding(ours, apples):
    if ours.dtype.kind in "iub":
        np.testing.assert_array_equal(ours, apples)
    else:
        rounding = 8 * float(ml_dtypes.finfo(ours.dtype).eps)
        ours, apples = ours.astype(float), apples.astype(float)
        largest = np.abs(ours[np.isfinite(ours)]).max(initial=0)
        np.testing.assert_allclose(ours, apples, rtol=0, atol=rounding * largest)


class Session:
    """One test's launches. A function constant that is a switch is off unless it is given."""

    def __init__(self, device, record):
        self.device = device
        self.record = record

    def run(self, package, unit, name, *arguments, constants=None, **grid):
        kernel = self._kernel(package, _library(self.device, package, unit), name, constants)
        kernel(*arguments, **grid)

    def mlx(self, unit, instance, *arguments, is_apples, constants=None, **grid):
        """Runs a template's instance, such as `arange<float>`.

        In a test of Apple's build, ours runs on copies and the two must agree.
        """
        library = mlx_unit(unit, instance).compile(self.device)
        kernel = self._kernel("MLX", library, mlx_instances.kernel_name(instance), constants)
        if not is_apples:
            kernel(*arguments, **grid)
            return
        if instance not in _TWINS:
            pytest.skip(f"MLX's library has no {instance}")
        copies = [each.copy() if isinstance(each, np.ndarray) else each for each in arguments]
        kernel(*copies, **grid)
        library = _library(self.device, "mlx.metallib", "mlx")
        twin = self._kernel("mlx.metallib", library, _TWINS[instance], constants)
        twin(*arguments, **grid)
        for ours, apples in zip(copies, arguments, strict=True):
            if ours is not apples:
                _assert_same_but_for_rounding(ours, apples)

    def llama(self, unit, name, fields, *buffers, constants=None, shared=16, **grid):
        """Runs a kernel whose first parameter is a struct, and whose last may be shared memory.

        Of `fields`, it takes those that the struct has; the rest of the struct is zero. Constants
        go by the end of their names.
        """
        library = _library(self.device, "llama.cpp", unit)
        name = f"kernel_{name}"
        constants = {
            constant.name: value
            for constant in library[name].constants
            for ending, value in (constants or {}).items()
            if constant.name.endswith(f"_{ending}")
        }
        kernel = self._kernel("llama.cpp", library, name, constants)
        struct = kernel.parameters[0].dtype
        values = {
            field: fields.get(field, np.zeros(struct[field].shape, struct[field].base).tolist())
            for field in struct.names
        }
        memory = [am.threadgroup(shared)] * (len(kernel.parameters) - len(buffers) - 1)
        kernel(values, *buffers, *memory, **grid)

    def _kernel(self, package, library, name, constants):
        self.record((self.device.id, package, name))
        given = constants or {}
        values = {
            constant.name: given.get(constant.name, False)
            for constant in library[name].constants
            if constant.name in given or constant.type == "bool"
        }
        return library.kernel(name, values)
