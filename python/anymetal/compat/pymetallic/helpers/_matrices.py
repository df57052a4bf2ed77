"""Arithmetic on NumPy arrays, done on a device in float32."""

import functools
import pathlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .... import Buffer, ops
from .._device import Device
from .._kernel import launch
from .._resources import ComputePipelineState, Library
from ..kernels import LINALG_KERNELS

_SOURCE = LINALG_KERNELS + pathlib.Path(__file__).with_name("blur.metal").read_text("utf-8")


def _pipeline(name: str) -> "functools.cached_property[ComputePipelineState]":
    def make(self: "MetalMatrixOperations") -> ComputePipelineState:
        return ComputePipelineState(self.device, self.library.make_function(name))

    return functools.cached_property(make)


class MetalMatrixOperations:
    def __init__(self, device: Device | None = None, quiet: bool = False) -> None:
        self.device = device or Device.get_default_device()
        self.queue = self.device.make_command_queue()
        self.quiet = quiet

    @functools.cached_property
    def library(self) -> Library:
        return self.device.make_library(_SOURCE)

    matrix_multiply_pipeline = _pipeline("matrix_multiply")
    vector_add_pipeline = _pipeline("vector_add")
    vector_multiply_pipeline = _pipeline("vector_multiply")
    vector_scale_pipeline = _pipeline("vector_scale")
    reduce_sum_pipeline = _pipeline("reduce_sum")
    gaussian_blur_5x5_pipeline = _pipeline("gaussian_blur_5x5_buffer")

    def matrix_multiply(self, A: NDArray[Any], B: NDArray[Any]) -> NDArray[Any]:
        if A.ndim != 2 or B.ndim != 2 or A.shape[1] != B.shape[0]:
            raise ValueError(f"Matrix dimensions don't match: {A.shape} and {B.shape}")
        return ops.matmul(self._upload(A), self._upload(B)).numpy()

    def vector_operations(self, a: NDArray[Any], b: NDArray[Any], operation: str) -> NDArray[Any]:
        """`operation` is "add" or "multiply"."""
        if a.shape != b.shape:
            raise ValueError(f"Vector shapes must match: {a.shape} and {b.shape}")
        if operation not in ("add", "multiply"):
            raise ValueError(f"Unsupported operation: {operation}")
        combine = ops.add if operation == "add" else ops.multiply
        return combine(self._upload(a), self._upload(b)).numpy()

    def vector_scale(self, input_vector: NDArray[Any], scale: float) -> NDArray[Any]:
        return ops.multiply(self._upload(input_vector), np.float32(scale)).numpy()

    def gaussian_blur_5x5(self, image: NDArray[Any]) -> NDArray[Any]:
        if image.ndim != 2:
            raise ValueError(f"Input image must be a 2D array, not of shape {image.shape}")
        height, width = image.shape
        result = self.device.make_buffer(4 * image.size)
        arguments = image.astype(np.float32), result, np.uint32(width), np.uint32(height)
        grid = width, height, 1
        launch(self.device, _SOURCE, "gaussian_blur_5x5_buffer", grid, arguments, (16, 16, 1))
        return result.to_numpy(np.float32, image.shape)

    def _upload(self, values: NDArray[Any]) -> Buffer:
        return self.device._native.array(values.astype(np.float32, copy=False))
