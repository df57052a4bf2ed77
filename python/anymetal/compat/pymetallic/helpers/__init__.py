"""Demonstrations, and the tools that they use."""

from ._demos import MetallicDemo, run_comprehensive_example
from ._matrices import MetalMatrixOperations
from ._pictures import AnimateIt, display_array
from ._stopwatch import StopWatch

__all__ = [
    "AnimateIt",
    "MetalMatrixOperations",
    "MetallicDemo",
    "StopWatch",
    "display_array",
    "run_comprehensive_example",
]
