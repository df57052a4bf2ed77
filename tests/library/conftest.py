"""The references meet infinities and NaN on purpose."""

import numpy as np
import pytest


@pytest.fixture(autouse=True)
def quiet_floating_point():
    with np.errstate(all="ignore"):
        yield
