"""Caches libraries in memory, for as long as the files that they include are unchanged."""

import collections
import contextlib
from collections.abc import Callable, Hashable

from ._native import Library, _is_current


class LibraryCache:
    """A least-recently-used cache.

    It has no lock, which a fork could leave held; threads that race compile twice.
    """

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._entries: collections.OrderedDict[Hashable, Library] = collections.OrderedDict()

    def get(self, key: Hashable, make: Callable[[], Library]) -> Library:
        library = self._entries.get(key)
        if library is None or not _is_current(library):
            library = self._entries[key] = make()
        with contextlib.suppress(KeyError):
            self._entries.move_to_end(key)
            if len(self._entries) > self._capacity:
                self._entries.popitem(last=False)
        return library
