"""The short run of random kernels, and checks that the machinery can see a fault."""

import dataclasses

import pytest

from ..marks import long_after
from .case import Case, compare, compile_cases
from .families import FAMILIES
from .generator import generate, seed_batches
from .reducer import reduce


@pytest.mark.only_on("cpu", "cuda")
@pytest.mark.parametrize(
    "seeds", long_after(1, seed_batches(0, 200)), ids=lambda seeds: f"{seeds[0]}-{seeds[-1]}"
)
def test_compiled_code_agrees_with_the_interpreter(device, interpreter, seeds):
    cases = [generate(seed).case() for seed in seeds]
    libraries = compile_cases(device, cases), compile_cases(interpreter, cases)
    found = {case.seed: finding for case in cases if (finding := compare(case, *libraries))}
    assert not found, f"python -m tests.fuzz --device {device.id} --first SEED --count 1 --reduce 1"


@pytest.mark.only_on("cpu", "cuda")
@pytest.mark.parametrize("family", [*FAMILIES][1:])
def test_the_other_families_agree_with_the_interpreter(device, interpreter, family):
    cases = [*map(FAMILIES[family], range(6 if family in ("tensors", "staged") else 12))]
    libraries = compile_cases(device, cases), compile_cases(interpreter, cases)
    found = {case.seed: finding for case in cases if (finding := compare(case, *libraries))}
    assert not found, f"python -m tests.fuzz --device {device.id} --family {family} --count 12"


@pytest.mark.parametrize("seeds", seed_batches(0, 60), ids=lambda seeds: f"{seeds[0]}-{seeds[-1]}")
def test_the_kernels_have_one_right_result(checker, monkeypatch, seeds):
    """They stray and divide by zero on purpose, but must not race or use what nobody wrote."""
    monkeypatch.setenv("ANYMETAL_CHECK", "no-reads,no-writes,no-alignment,no-division")
    cases = [generate(seed).case() for seed in seeds]
    library = compile_cases(checker, cases)
    for case in cases:
        case.launch(library, case.inputs())


def test_a_changed_result_is_noticed(interpreter):
    case = generate(0).case()
    changed = dataclasses.replace(case, source=case.source.replace("= h;", "= h ^ 1;"))
    libraries = compile_cases(interpreter, [changed]), compile_cases(interpreter, [case])
    assert compare(case, *libraries).startswith("wrong value: result[")


def test_a_saved_case_is_the_same_case():
    assert Case.from_text(generate(3).case().to_text()) == generate(3).case()


def test_the_reducer_keeps_the_fault_and_little_else():
    def has_fault(case):
        return "continue;" in case.source.partition("kernel void")[2]

    kernel = next(kernel for kernel in map(generate, range(100)) if has_fault(kernel.case()))
    length = len(kernel.case().source)
    reduce(kernel, has_fault)
    assert has_fault(kernel.case())
    assert len(kernel.case().source) < length / 4
