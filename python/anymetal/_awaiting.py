"""Joins completion callbacks to asyncio. It is imported by the first `await`."""

import asyncio
import contextlib

from ._native import Submission


async def completion(submission: Submission) -> None:
    """Returns once `submission` is done, or raises its error."""
    loop = asyncio.get_running_loop()
    finished = asyncio.Event()

    def wake(_: Submission) -> None:
        # The loop may have been closed since the wait was cancelled.
        with contextlib.suppress(RuntimeError):
            loop.call_soon_threadsafe(finished.set)

    submission.on_completed(wake)
    await finished.wait()
    submission.wait()
