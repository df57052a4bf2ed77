"""The `metalgpu` package."""

from .interface import Interface, MetalSize
from .operators import cos, sin, sqrt, tan

__all__ = ["Interface", "MetalSize", "cos", "sin", "sqrt", "tan"]
