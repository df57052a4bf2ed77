"""Plain descriptions of devices, kernels and compiler messages.

The native module builds these by position, so the order of the fields matters.
"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np


@dataclass(frozen=True)
class Limits:
    """What a device can take. Every device but metal has the limits of Apple silicon."""

    max_threads_per_group: int
    max_group_size: tuple[int, int, int]
    """The most threads along each axis of a threadgroup."""
    max_threadgroup_memory: int
    """In bytes, static and host-sized together."""
    max_buffer_length: int
    max_inline_bytes: int
    """The most that `set_bytes` takes."""
    max_buffers: int
    constant_offset_alignment: int
    """What the offset of a `constant` buffer must be a multiple of."""
    execution_width: int
    """The number of threads in a SIMD-group. On an Intel Mac, ask the kernel, since they differ."""


@dataclass(frozen=True)
class Parameter:
    """A resource that a kernel takes from the host."""

    name: str
    index: int
    """Its slot among those of its kind."""
    type: str
    """As Metal spells it, such as `const device float*`."""
    kind: Literal["buffer", "texture", "sampler", "threadgroup"]
    writable: bool
    dtype: np.dtype[Any]
    """The layout of one element, or the type of a texture's components."""
    optional: bool
    """Whether a function constant can switch it off."""


@dataclass(frozen=True)
class Constant:
    """A function constant."""

    name: str
    index: int
    type: str
    required: bool
    """Whether the kernel cannot run without a value for it."""


@dataclass(frozen=True)
class Diagnostic:
    """One message from the compiler. One about a library as a whole has no place."""

    file: str | None
    line: int | None
    column: int | None
    severity: Literal["error", "warning", "note"]
    message: str


@dataclass(frozen=True)
class Fault:
    """One thing that a running kernel did wrong, with its place if the device knows it."""

    file: str | None
    line: int | None
    column: int | None
    check: str
    """The name of its kind, such as "races"."""
    message: str
    notes: list[Diagnostic]
    """The other places that are involved."""
