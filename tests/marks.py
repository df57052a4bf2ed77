"""Divides a test's cases between `make test` and `make test-long`."""

import pytest


def long_after(count, cases):
    """The cases for `parametrize`, with all but the first `count` marked `long`."""
    return [
        pytest.param(
            *(case if isinstance(case, tuple) else [case]),
            marks=[] if position < count else [pytest.mark.long],
        )
        for position, case in enumerate(cases)
    ]
