import pytest


@pytest.fixture
def build(interpreter):
    """Gives the kernel `run` of some source, which starts on line 3."""
    header = "#include <metal_stdlib>\nusing namespace metal;\n"
    return lambda source: interpreter.compile(header + source).run
