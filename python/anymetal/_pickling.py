"""Rebuilds libraries, kernels, buffers and textures on another process's default device.

Pickles name the `rebuild_` functions, so their names and parameters must stay.
"""

import os
import pathlib
import pickle
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, cast

from . import _library_cache, _warnings
from ._arrays import Array
from ._native import Buffer, Device, Kernel, Library, Texture, device
from ._types import Storage, TextureKind

Recipe = tuple[str, Any, dict[str, Any]]
"""The method of a device that made a library, with its argument and its options."""


_libraries = _library_cache.LibraryCache(64)
"""Dask and Ray send the same kernel with every task, so rebuilt libraries are cached."""


def snapshot_options(options: dict[str, Any] | None) -> dict[str, Any]:
    """A copy of compile options with absolute paths, which later changes cannot affect."""

    def copied(value: object) -> object:
        if isinstance(value, Mapping):
            return dict(value)
        return list(value) if isinstance(value, Iterator | list | set) else value

    def absolute(folder: object) -> object:
        if not isinstance(folder, str | os.PathLike):
            return folder  # Compiling refuses it.
        return str(pathlib.Path(os.fsdecode(folder)).absolute())

    options = {name: copied(value) for name, value in (options or {}).items()}
    folders = options.get("include_dirs")
    if isinstance(folders, str | os.PathLike):
        options["include_dirs"] = [absolute(folders)]
    elif isinstance(folders, Iterable):
        options["include_dirs"] = [*map(absolute, folders)]
    return options


def serialize_recipe(recipe: Recipe, sources: list[tuple[pathlib.Path, str]]) -> bytes:
    """A `.metal` file is sent as its text, so that the receiver needs only what it includes."""
    method, argument, options = recipe
    if method == "load" and sources:
        files = [(os.fspath(path), text) for path, text in sources]
        method, argument = ("_link_files", files) if files[1:] else ("_compile_file", files[0])
    return pickle.dumps((method, argument, options))


def rebuild_library(recipe: bytes, on: Device | None = None) -> Library:
    method, argument, options = pickle.loads(recipe)
    on = on or device()
    make, target = getattr(on, method), on.id
    version = _version_of(argument) if method == "load" else None
    # The process that made the pickle has shown the compiler's warnings.
    with _warnings.suppressed():
        return _libraries.get((target, recipe, version), lambda: make(argument, **options))


def _version_of(metallib: str) -> tuple[int, ...] | None:
    """Detects a change to a file from its metadata, since it may be too large to hash each time."""
    try:
        status = os.stat(metallib)
    except OSError:
        return None
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def rebuild_kernel(recipe: bytes, name: str, constants: dict[Any, object]) -> Kernel:
    return rebuild_library(recipe).kernel(name, constants)


def kernel_on(target: Device, kernel: Kernel) -> Kernel:
    """The same kernel, compiled for another device."""
    recipe, name, constants = cast(tuple[bytes, str, dict[Any, object]], kernel.__reduce__()[1])
    return rebuild_library(recipe, target).kernel(name, constants)


def contents(buffer: Buffer) -> Array:
    """A copy, even of private storage."""
    visible = buffer.copy(storage="shared") if buffer.storage == "private" else buffer
    return visible.numpy().copy()


def reduce_buffer(buffer: Buffer) -> tuple[Any, ...]:
    return rebuild_buffer, (contents(buffer), buffer.storage)


def rebuild_buffer(data: Array, storage: Storage) -> Buffer:
    return device().array(data, storage=storage)


def reduce_texture(texture: Texture) -> tuple[Any, ...]:
    first, *rest = map(texture.numpy, range(texture.levels))
    return rebuild_texture, (first, texture.format, texture.kind, rest, texture.swizzle)


def rebuild_texture(
    data: Array,
    format: str,
    kind: TextureKind,
    mipmaps: Sequence[Array] = (),
    swizzle: str = "rgba",
    on: Device | None = None,
) -> Texture:
    texture = (on or device()).texture(data, format, kind=kind, mipmaps=mipmaps)
    return texture if swizzle == texture.swizzle else texture.view(swizzle=swizzle)
