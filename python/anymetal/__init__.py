"""Runs Metal compute kernels on CPUs, NVIDIA GPUs and Apple's Metal.

>>> import numpy as np, anymetal as am
>>> library = am.compile('''
... kernel void scale(device float* x, constant float& k, uint i [[thread_position_in_grid]]) {
...     x[i] *= k;
... }''')
>>> x = np.arange(4, dtype=np.float32)
>>> library.scale(x, 2.5, threads=x.size)
>>> x.tolist()
[0.0, 2.5, 5.0, 7.5]
"""

import typing as _typing

from . import _arrays, _startup, ops
from ._analysis import Analysis, LineProfile
from ._defaults import array, compile, empty, load, sampler, texture, zeros
from ._errors import ArgumentError, CompileError, CompileWarning, DeviceError, Error, KernelError
from ._native import (
    BlitEncoder,
    Buffer,
    CommandBuffer,
    CommandQueue,
    ComputeEncoder,
    Device,
    Event,
    Kernel,
    Library,
    Sampler,
    Submission,
    Texture,
    __version__,
    device,
    devices,
    threadgroup,
)
from ._profile import Profile, profile
from ._records import Constant, Diagnostic, Fault, Limits, Parameter
from ._tracing import Step, Trace
from ._tuning import Timing, Trial, Tuning

__all__ = [
    "Analysis",
    "ArgumentError",
    "BlitEncoder",
    "Buffer",
    "CommandBuffer",
    "CommandQueue",
    "CompileError",
    "CompileWarning",
    "ComputeEncoder",
    "Constant",
    "Device",
    "DeviceError",
    "Diagnostic",
    "Error",
    "Event",
    "Fault",
    "Kernel",
    "KernelError",
    "Library",
    "Limits",
    "LineProfile",
    "Parameter",
    "Profile",
    "Sampler",
    "Step",
    "Submission",
    "Texture",
    "Timing",
    "Trace",
    "Trial",
    "Tuning",
    "__version__",
    "array",
    "bfloat16",
    "compile",
    "device",
    "devices",
    "empty",
    "load",
    "load_ipython_extension",
    "ops",
    "profile",
    "sampler",
    "texture",
    "threadgroup",
    "zeros",
]

if _typing.TYPE_CHECKING:
    bfloat16: _arrays.Dtype
    """The dtype of Metal's `bfloat`."""
else:

    def __getattr__(name):
        if name == "bfloat16":
            return _arrays.bfloat16()
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def load_ipython_extension(shell: _typing.Any) -> None:
    """Adds the `%%metal` cell magic. `%load_ext anymetal` calls this."""
    from . import _notebook

    _notebook.register(shell)


_startup.start()
