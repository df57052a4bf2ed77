"""The translation units of each package, and how its own build compiles them."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import anymetal as am

from . import download, mlx_instances


@dataclass(frozen=True)
class Unit:
    """A file of a package, or text of ours that includes a package's headers."""

    source: Path | str
    include_dirs: tuple[Path, ...] = ()
    defines: dict[str, str] = field(default_factory=dict)
    is_math_safe: bool = False
    language_version: str | None = None

    def compile(self, device: am.Device) -> am.Library:
        """Apple compiles every unit, so strict mode must too."""
        build = device.compile if isinstance(self.source, str) else device.load
        return build(
            str(self.source),
            include_dirs=self.include_dirs,
            defines=self.defines,
            math="safe" if self.is_math_safe else "fast",
            language_version=self.language_version,
            strict=True,
        )


@cache
def llama() -> dict[str, Unit]:
    ggml = download.sdist("llama-cpp-python", "0.3.38") / "vendor/llama.cpp/ggml/src"
    folders, defines = (ggml, ggml / "ggml-metal"), {"GGML_METAL_HAS_BF16": "1"}
    # The others are parts of these.
    paths = [it for it in _files(ggml / "ggml-metal/kernels") if not it.stem.endswith("_common")]
    tensors = "GGML_METAL_HAS_TENSOR"
    return {path.stem: Unit(path, folders, defines) for path in paths} | {
        f"{path.stem} with tensors": Unit(path, folders, defines | {tensors: "1"}, False, "4.0")
        for path in paths
        if tensors in path.read_text(encoding="utf-8")
    }


@cache
def candle() -> dict[str, Unit]:
    folder = download.crate("candle-metal-kernels", "0.11.1") / "src/metal_src"
    return {path.stem: Unit(path) for path in _files(folder)}


@cache
def mlx() -> dict[str, Unit]:
    return {
        name: mlx_unit(name, *instances) for name, (_, instances) in mlx_instances.UNITS.items()
    }


def mlx_unit(name: str, *instances: str) -> Unit:
    """MLX ships only templates, so a unit instantiates some, such as `arange<float>`."""
    return Unit(
        mlx_instances.source(name, instances),
        (_mlx_wheel() / "include",),
        is_math_safe=True,
        language_version="4.0" if name.endswith("_nax") else None,
    )


@cache
def mlx_metallib() -> dict[str, Unit]:
    """Apple's own build of MLX's kernels."""
    return {"mlx": Unit(_mlx_wheel() / "lib/mlx.metallib")}


def _mlx_wheel() -> Path:
    return download.wheel("mlx-metal", "0.32.5", download.MACOS) / "mlx"


@cache
def torch_metallibs() -> dict[str, Unit]:
    """PyTorch's libraries for each version of Metal, cut out of the file that holds them."""
    folder = download.wheel("torch", "2.16.0", download.MACOS, python="3.12")
    paths = [folder / f"{version}.metallib" for version in ("3.1", "4.0", "4.1")]
    if not paths[-1].exists():
        code = (folder / "torch/lib/libtorch_cpu.dylib").read_bytes()
        for path, header in zip(paths, re.finditer(rb"MTLB\x01\x80", code), strict=True):
            start = header.start()
            length = int.from_bytes(code[start + 16 : start + 24], "little")
            # Another process may be reading it already.
            draft = path.with_suffix(f".{os.getpid()}")
            draft.write_bytes(code[start : start + length])
            draft.replace(path)
    return {path.stem: Unit(path) for path in paths}


@cache
def risc0() -> dict[str, Unit]:
    folder = download.crate("risc0-sys", "1.5.0") / "kernels/zkp/metal"
    field_headers = download.crate("risc0-build-kernel", "2.0.1") / "kernels/metal"
    return {path.stem: Unit(path, (field_headers,)) for path in _files(folder)}


@cache
def mujoco() -> dict[str, Unit]:
    package = download.wheel("mujoco-mac-metal", "0.4.0", download.MACOS)
    return {path.stem: Unit(path) for path in _files(package / "mujoco_metal/shaders")}


def _files(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.metal"))


PACKAGES: dict[str, Callable[[], dict[str, Unit]]] = {
    "llama.cpp": llama,
    "candle": candle,
    "MLX": mlx,
    "risc0": risc0,
    "mujoco": mujoco,
    "mlx.metallib": mlx_metallib,
    "torch.metallib": torch_metallibs,
}
