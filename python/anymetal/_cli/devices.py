"""List the devices and their limits, the compiler, and why a back end is absent."""

import argparse
import dataclasses
import sys

from .. import Device, DeviceError, _native, device, devices
from . import _output


def configure(parser: argparse.ArgumentParser) -> None:
    _output.offer_json(parser)


def run(options: argparse.Namespace) -> int:
    try:
        default = device()
    except DeviceError as error:
        default = None
        print(f"There is no default device: {error}\n", file=sys.stderr if options.json else None)
    if options.json:
        _output.print_json(
            {
                "default": default and default.id,
                "devices": [
                    {"id": each.id, "name": each.name, "limits": dataclasses.asdict(each.limits)}
                    for each in devices()
                ],
                "absent": dict(_native._absent_back_ends()),
            }
        )
    else:
        _report(default)
    return 0 if default else 1


def _report(default: Device | None) -> None:
    for present in devices():
        print(f"{present.id}: {present.name}{' (default)' if present == default else ''}")
        for label, text in _facts(present).items():
            print(f"  {label:<20}{text}")
    for name, reason in _native._absent_back_ends():
        print(f"{name}: absent: {reason}")

    try:
        path, version = _native._compiler()
        print(f"\ncompiler: {path} ({version})")
    except DeviceError as error:
        print(f"\ncompiler: absent: {error}")
    print(f"cache: {_native._cache_folder() or 'none'}")


def _facts(device: Device) -> dict[str, str]:
    limits = device.limits
    traits = {
        "unified memory": device.unified_memory,
        "low power": device.low_power,
        "headless": device.headless,
        "removable": device.removable,
    }
    return {
        "threadgroup": f"{limits.max_threads_per_group} threads",
        "threadgroup memory": f"{limits.max_threadgroup_memory >> 10} KiB",
        "execution width": f"{limits.execution_width} threads",
        "largest buffer": f"{limits.max_buffer_length / 2**30:.1f} GiB",
        "registry id": f"{device.registry_id:#x}",
        "traits": ", ".join(name for name, holds in traits.items() if holds) or "none",
    }
