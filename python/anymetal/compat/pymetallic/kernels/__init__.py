"""Sources whose kernels have the names, bindings and results of the original's."""

import pathlib


def get_kernel_source(kernel_name: str) -> str:
    """The text of one of this folder's files, named without its suffix."""
    return (pathlib.Path(__file__).parent / f"{kernel_name}.metal").read_text(encoding="utf-8")


HELPER_KERNELS = get_kernel_source("helper_kernels")
DEMO_KERNELS = get_kernel_source("demo_kernels")
IMAGE_PROCESSING_KERNELS = get_kernel_source("image_processing")
GAME_OF_LIFE_KERNELS = get_kernel_source("game_of_life")
FLUID_SIMULATION_KERNELS = get_kernel_source("fluid_simulation")
LINALG_KERNELS = get_kernel_source("linalg_kernels")
