"""Queues and command buffers."""

import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from ... import ArgumentError, Error
from .. import _runtime
from .._objects import Copyable, accessors
from ..Foundation import NSError
from ._constants import COMMAND_BUFFER_ERROR, COMMAND_BUFFER_ERROR_DOMAIN, STATUS
from ._encoders import (
    Debuggable,
    MTLBlitCommandEncoder,
    MTLComputeCommandEncoder,
    MTLComputePassDescriptor,
)
from ._residency import MTLResidencySet
from ._resources import DeviceObject, MTLEvent, expect

if TYPE_CHECKING:
    from ._device import MTLDevice

_Handler = Callable[["MTLCommandBuffer"], object]


class MTLCommandBufferDescriptor(Copyable):
    retainedReferences, setRetainedReferences_ = accessors(True)
    errorOptions, setErrorOptions_ = accessors(0)


class MTLCommandQueue(DeviceObject):
    def __init__(self, device: "MTLDevice") -> None:
        super().__init__(device)
        self._native = device._native.command_queue()

    def addResidencySet_(self, set: MTLResidencySet) -> None:
        self._native._add_residency_set(expect(set, MTLResidencySet)._native)

    def removeResidencySet_(self, set: MTLResidencySet) -> None:
        self._native._remove_residency_set(expect(set, MTLResidencySet)._native)

    def commandBuffer(self) -> "MTLCommandBuffer":
        return MTLCommandBuffer(self)

    commandBufferWithUnretainedReferences = commandBuffer

    def commandBufferWithDescriptor_(
        self, descriptor: MTLCommandBufferDescriptor
    ) -> "MTLCommandBuffer":
        return MTLCommandBuffer(self)


class MTLCommandBuffer(Debuggable):
    def __init__(self, queue: MTLCommandQueue) -> None:
        super().__init__(queue.device())
        self._queue = queue
        self._native = queue._native.command_buffer()
        self._status = STATUS["NotEnqueued"]
        self._scheduled_handlers: list[_Handler] = []
        self._completed_handlers: list[_Handler] = []
        self._scheduled = threading.Event()
        self._error: NSError | None = None
        self._end_time = 0.0

    def commandQueue(self) -> MTLCommandQueue:
        return self._queue

    def retainedReferences(self) -> bool:
        return True

    def computeCommandEncoder(self) -> MTLComputeCommandEncoder:
        return self.computeCommandEncoderWithDispatchType_(0)

    def computeCommandEncoderWithDispatchType_(self, type: int) -> MTLComputeCommandEncoder:
        self._check_uncommitted()
        return MTLComputeCommandEncoder(self, type)

    def computeCommandEncoderWithDescriptor_(
        self, descriptor: MTLComputePassDescriptor
    ) -> MTLComputeCommandEncoder:
        return self.computeCommandEncoderWithDispatchType_(descriptor.dispatchType())

    def blitCommandEncoder(self) -> MTLBlitCommandEncoder:
        self._check_uncommitted()
        return MTLBlitCommandEncoder(self)

    def encodeSignalEvent_value_(self, event: MTLEvent, value: int) -> None:
        self._native.signal_event(expect(event, MTLEvent)._native, value)

    def encodeWaitForEvent_value_(self, event: MTLEvent, value: int) -> None:
        self._native.wait_for_event(expect(event, MTLEvent)._native, value)

    def useResidencySet_(self, set: MTLResidencySet) -> None:
        self._native._use_residency_set(expect(set, MTLResidencySet)._native)

    def addScheduledHandler_(self, handler: _Handler) -> None:
        self._check_uncommitted()
        self._scheduled_handlers.append(handler)

    def addCompletedHandler_(self, handler: _Handler) -> None:
        self._check_uncommitted()
        self._completed_handlers.append(handler)

    def enqueue(self) -> None:
        self._native._enqueue()
        if self._status == STATUS["NotEnqueued"]:
            self._status = STATUS["Enqueued"]

    def commit(self) -> None:
        self._check_uncommitted()
        self._native._commit_and_notify(self._on_scheduled)

    def waitUntilScheduled(self) -> None:
        if not self._is_committed():
            raise ArgumentError("the command buffer is not committed, so it would never run")
        self._scheduled.wait()

    def waitUntilCompleted(self) -> None:
        self.waitUntilScheduled()
        self._record_outcome()

    def status(self) -> int:
        return max(self._status, STATUS["Committed"]) if self._is_committed() else self._status

    def error(self) -> NSError | None:
        return self._error

    def GPUStartTime(self) -> float:
        return self._end_time and self._end_time - (self._native.gpu_time or 0.0)

    def GPUEndTime(self) -> float:
        return self._end_time

    kernelStartTime = GPUStartTime
    kernelEndTime = GPUEndTime

    def _is_committed(self) -> bool:
        return self._native.status != "not_committed"

    def _check_uncommitted(self) -> None:
        if self._is_committed():
            raise ArgumentError("the command buffer is already committed")

    def _on_scheduled(self) -> None:
        self._status = STATUS["Scheduled"]
        self._scheduled_handlers, handlers = [], self._scheduled_handlers
        try:
            for handler in handlers:
                handler(self)
        finally:
            self._on_completed(MTLCommandBuffer._record_outcome)
            while self._completed_handlers:
                self._on_completed(self._completed_handlers.pop(0))
            self._scheduled.set()

    def _on_completed(self, handler: _Handler) -> None:
        self._native.on_completed(lambda _: handler(self))

    def _record_outcome(self) -> None:
        try:
            _runtime.wait(self._native)
        except Error as error:
            code = COMMAND_BUFFER_ERROR["Internal"]
            is_first_report = self._error is None
            self._error = NSError(COMMAND_BUFFER_ERROR_DOMAIN, code, str(error))
            if is_first_report:  # Few programs look at `error()`.
                _runtime.warn(f"a command buffer failed: {error}")
        finally:
            if self._native.done:
                self._end_time = self._end_time or time.monotonic()
                self._status = STATUS["Error" if self._error else "Completed"]
