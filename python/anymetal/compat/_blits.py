"""Copies and fills of any bytes. Metal promises only multiples of four, but Apple silicon does
more, and programs rely on that."""

import functools

from .. import ArgumentError, Buffer, CommandBuffer, Device, Library
from ._runtime import part

_SOURCE = """
kernel void copy(device const uchar* from, device uchar* to, uint i [[thread_position_in_grid]]) {
    to[i] = from[i];
}
kernel void fill(constant uchar& value, device uchar* to, uint i [[thread_position_in_grid]]) {
    to[i] = value;
}
"""


def copy(
    commands: CommandBuffer,
    source: Buffer,
    source_offset: int,
    destination: Buffer,
    destination_offset: int,
    size: int,
) -> None:
    origin, target = part(source, source_offset, size), part(destination, destination_offset, size)
    if _in_words(source_offset, destination_offset, size):
        with commands.blit() as blit:
            blit.copy(origin, target)
        return
    if source is destination and abs(source_offset - destination_offset) < size:
        raise ArgumentError("the source and the destination of a copy overlap")
    with commands.compute() as encoder:
        encoder.set_kernel(_bytewise(target.device).copy)
        encoder.set_buffer(0, origin)
        encoder.set_buffer(1, target)
        encoder.dispatch_threads(size)


def fill(commands: CommandBuffer, buffer: Buffer, offset: int, size: int, value: int) -> None:
    target = part(buffer, offset, size)
    if _in_words(offset, size):
        with commands.blit() as blit:
            blit.fill(target, value)
        return
    with commands.compute() as encoder:
        encoder.set_kernel(_bytewise(target.device).fill)
        encoder.set_bytes(0, bytes([value]))
        encoder.set_buffer(1, target)
        encoder.dispatch_threads(size)


def _in_words(*counts: int) -> bool:
    return all(count % 4 == 0 for count in counts)


@functools.cache
def _bytewise(device: Device) -> Library:
    return device.compile(_SOURCE)
