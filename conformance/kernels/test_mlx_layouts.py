"""Apple's compiler recorded the layout of each struct that MLX's kernels take. Ours must agree."""

import re

import anymetal as am

from ..units import PACKAGES, Unit, mlx_unit

HEADERS = [
    "utils.h",
    "atomic.h",
    "gemv_masked.h",
    "steel/attn/params.h",
    "steel/conv/params.h",
    "steel/gemm/params.h",
]
# The metadata gives some templates without their arguments.
INSTANCES = {"MLXConvParams": ["<1>", "<2>", "<3>"], "mlx_atomic": ["<float>", "<half>", "<uint>"]}
# MLX ships no header that has this one.
UNPUBLISHED = "SDPAVJPTileParams"


def apples_structs(device):
    """The structs of one kernel from each family, with their names."""
    library = PACKAGES["mlx.metallib"]()["mlx"].compile(device)
    families = {re.match(r"[a-z_]*(\dd)?", name)[0]: name for name in library.names}
    structs = set()
    for name in families.values():
        try:
            parameters = library[name].parameters
        except am.CompileError:
            continue  # It uses Metal 4 tensors.
        for parameter in parameters:
            if parameter.dtype.names:
                type = re.sub(r"const(ant)? |device |[*&]", "", parameter.type)
                structs.add((type, parameter.dtype))
    return structs


def test_structs_are_laid_out_as_in_apples_build(device):
    apples = {struct for struct in apples_structs(device) if struct[0] != UNPUBLISHED}
    names = sorted({name for name, _ in apples})
    types = [(name, name + each) for name in names for each in INSTANCES.get(name, [""])]
    source = "".join(f'#include "mlx/backend/metal/kernels/{name}"\n' for name in HEADERS)
    source += "using namespace mlx::steel;\n"
    source += "".join(f"kernel void k{i}(device {t}* p) {{}}\n" for i, (_, t) in enumerate(types))
    library = Unit(source, mlx_unit("arange").include_dirs).compile(device)
    ours = {(name, library[f"k{i}"].parameters[0].dtype) for i, (name, _) in enumerate(types)}
    assert len(apples) > 10
    assert apples - ours == set()
