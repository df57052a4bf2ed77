"""Drop-in replacements for other Metal packages, over anymetal's devices.

They are `Metal`, `objc` and `Foundation` (PyObjC), `metalgpu`, `pymetallic`, `pymetal` and
`metalcompute`. Import one from here, or call `install` to have it served under its own name.
"""

from ._imports import install
from ._runtime import KernelWarning

__all__ = ["KernelWarning", "install"]
