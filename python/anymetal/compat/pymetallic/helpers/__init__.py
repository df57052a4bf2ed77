"""Demonstrations, and the tools that they use."""

from ._demos import MetallicDemo, run_comprehensive_example
from ._matrices import MetalMatrixOperations
from ._stopwatch import StopWatch

__all__ = ["MetalMatrixOperations", "MetallicDemo", "StopWatch", "run_comprehensive_example"]
