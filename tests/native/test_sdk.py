"""`anymetal sdk` and its tools."""

import json
import signal

import numpy as np
import pytest

import anymetal as am

from ..programs import SHELL, need, run
from .helpers import attempt_sdk, sdk

LOADER = r"""
#import <Metal/Metal.h>

int main(int count, char **names) { @autoreleasepool {
    id<MTLDevice> device = MTLCreateSystemDefaultDevice();
    id<MTLLibrary> library = [device newDefaultLibrary];
    id<MTLBuffer> x = [device newBufferWithLength:4 options:0];
    id<MTLCommandBuffer> commands = [[device newCommandQueue] commandBuffer];
    id<MTLComputeCommandEncoder> encoder = [commands computeCommandEncoder];
    [encoder setBuffer:x offset:0 atIndex:0];
    for (int i = 1; i < count; i++) {
        id<MTLFunction> function = [library newFunctionWithName:@(names[i])];
        id pipeline = [device newComputePipelineStateWithFunction:function error:NULL];
        [encoder setComputePipelineState:pipeline];
        [encoder dispatchThreads:MTLSizeMake(1, 1, 1) threadsPerThreadgroup:MTLSizeMake(1, 1, 1)];
    }
    [encoder endEncoding];
    [commands commit];
    [commands waitUntilCompleted];
    printf("%d on %s\n", *(int *)x.contents, device.name.UTF8String);
} }
"""


@pytest.fixture
def project(tmp_path):
    """Two files of kernels, each with a helper of the same name, saved as on Windows."""
    folder = tmp_path / "mes noyaux é"
    (folder / "include").mkdir(parents=True)
    files = {
        "include/step.h": "// Écart\nstatic int step() { return 5 * SCALE; }\n",
        "add.metal": '#include "step.h"\nkernel void add(device int* x) { x[0] += step(); }\n',
        "triple.metal": "static int step() { return 3; }\n"
        "kernel void triple(device int* x) { x[0] *= step(); }\n",
        "main.m": LOADER,
    }
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8-sig", newline="\r\n")
    return folder


MAKE_LIBRARY = """
xcrun -sdk macosx metal -std=metal3.0 -O3 -Wall -I include -DSCALE=2 -c add.metal -o add.air
xcrun --sdk macosx metal -fno-fast-math -c triple.metal -o - |
    xcrun metallib add.air - -o default.metallib
rm -r include *.metal
"""
MAKE_PROGRAM = "$CC -fobjc-arc -arch arm64 main.m -framework Metal -framework Foundation -o program"


def test_a_built_program_runs_by_itself(project):
    sdk(*SHELL, MAKE_LIBRARY + MAKE_PROGRAM, cwd=project)
    bare = ["env", "-i", f"ANYMETAL_CACHE_DIR={project}/cache", "ANYMETAL_DEVICE=cpu"]
    if not (am.__path__[0].endswith("site-packages/anymetal")):
        bare.append(f"ANYMETAL_CLANG={am._native._compiler()[0]}")  # A checkout has no neighbours.
    output = run(*bare, project / "program", "add", "triple", "add", cwd="/")
    assert output == f"40 on {am.device('cpu').name}\n"


def test_python_opens_the_library_too(project, device):
    sdk(*SHELL, MAKE_LIBRARY, cwd=project)
    library, x = device.load(project / "default.metallib"), np.int32([1])
    library.add(x, threads=1)
    library.triple(x, threads=1)
    assert (library.names, x[0]) == (["add", "triple"], 33)


def test_a_library_of_the_first_format_still_opens(device):
    stored = (
        b"// A unit of a Metal library for anymetal, format 1.\nsafe 3.0 44\nk\n"
        b"kernel void k(device int* x) { x[0] = 42; }\n"
    )
    x = np.int32([0])
    device.load_bytes(stored).k(x, threads=1)
    assert x[0] == 42
    with pytest.raises(am.ArgumentError, match="damaged"):
        device.load_bytes(stored[:-1])


def test_the_device_and_the_profile(project, checker):
    sdk(*SHELL, MAKE_LIBRARY + MAKE_PROGRAM, cwd=project)
    output = sdk("--device", "check", "--profile", "t.json", "./program", "add", cwd=project)
    assert output == f"10 on {checker.name}\n"
    events = json.loads((project / "t.json").read_text())["traceEvents"]
    assert ("launch", "add") in {(event["cat"], event["name"]) for event in events}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("xcrun metal -c add.metal -I include", "step.h:2:"),
        ("xcrun metal -c absent.metal", "absent.metal"),
        ("xcrun metal -fcikernel triple.metal", "-fcikernel"),
        ("xcrun metal -std=metal9.9 triple.metal", "9.9"),
        ("xcrun metal triple.metal triple.metal", "`triple` is defined in more than one file"),
        ("xcrun metallib triple.metal", "damaged"),
        ("xcrun -sdk iphoneos metal triple.metal", "iphoneos"),
        ("xcrun no-such-tool", "no-such-tool"),
        ("no-such-program", "cannot run no-such-program"),
        ("--device abacus true", "abacus"),
    ],
)
def test_a_mistake_is_named(project, command, message):
    result = attempt_sdk(*command.split(), cwd=project)
    assert result.returncode > 0 and message in result.stderr and "Traceback" not in result.stderr
    assert not [*project.glob("*.air"), *project.glob("*.metallib")]


def test_the_printed_environment_serves_a_shell():
    script = sdk("--device", "cpu") + 'echo "$ANYMETAL_DEVICE"; xcrun --show-sdk-version'
    assert run(*SHELL, script) == "cpu\n15.0\n"


def test_the_commands_status_and_signals_are_its_own(tmp_path):
    assert attempt_sdk("sh", "-c", "exit 7").returncode == 7
    assert attempt_sdk("--profile", tmp_path / "t.json", "sh", "-c", "exit 7").returncode == 7
    assert attempt_sdk("sh", "-c", "kill -PIPE $$").returncode == -signal.SIGPIPE


def test_cmake_finds_the_frameworks_and_embeds_a_file(project):
    need("cmake", "cmake")
    (project / "embed.s").write_text(
        '.section __DATA,__text_file\n.globl _embedded\n_embedded:\n.ascii "7"\n'
    )
    (project / "main.mm").write_text(r"""
        #import <Metal/Metal.h>
        #include <stdexcept>
        extern "C" const char embedded[];
        int main() {
            __weak NSObject *weak;
            try {
                NSObject *strong = [NSObject new];
                weak = strong;
                throw std::runtime_error("thrown");
            } catch (const std::exception &error) {
                printf("%c %s %d\n", *embedded, error.what(), weak == nil);
            }
        }""")
    (project / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.16)
        project(example OBJCXX ASM)
        find_library(METAL Metal REQUIRED)
        find_library(FOUNDATION Foundation REQUIRED)
        add_executable(program main.mm embed.s)
        target_compile_options(program PRIVATE -fobjc-arc)
        target_link_libraries(program ${METAL} ${FOUNDATION} "-framework QuartzCore")""")
    sdk(*SHELL, "cmake -B build && cmake --build build", cwd=project)
    assert run(project / "build" / "program") == "7 thrown 1\n"
