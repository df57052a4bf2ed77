"""Runs a case's MSL through anymetal, with default settings: fast math and bounds guards on."""

from collections.abc import Sequence

import numpy as np

import anymetal as am

from ..cases import Array, Case
from .dispatch import Dispatch


class Launcher(Dispatch):
    def __init__(self, case: Case, options: Sequence[str]) -> None:
        kernel = am.device(*options).compile(case.source("metal"))[case.name]
        super().__init__(kernel, case.arguments(), case.groups, case.threadgroup)
        self._output = self.arguments[case.output]

    def result(self) -> Array:
        return np.array(self._output)
