"""`xcrun`: runs or finds a tool, and answers questions about the SDK."""

import shutil

from . import ROOT, ToolError, become

_ANSWERS = {
    "show-sdk-path": ROOT,
    "show-sdk-platform-path": ROOT,
    # The newest whose compute interface the headers have, since Metal 4 is left out.
    "show-sdk-version": "15.0",
    "show-sdk-platform-version": "15.0",
    "version": "xcrun of anymetal",
}
_IGNORED = {"r", "run", "l", "log", "v", "verbose", "n", "no-cache", "k", "kill-cache"}


def main(arguments: list[str]) -> int:
    is_finding = False
    while arguments and arguments[0].startswith("-"):
        option = arguments.pop(0)
        name, has_value, value = option.lstrip("-").partition("=")
        if name in _ANSWERS:
            print(_ANSWERS[name])
            return 0
        if name in ("sdk", "toolchain"):
            value = value if has_value or not arguments else arguments.pop(0)
            if name == "sdk" and not value.startswith(("macosx", "/")):
                raise ToolError(f"the only SDK is `macosx`, not `{value}`")
        elif name in ("f", "find"):
            is_finding = True
        elif name not in _IGNORED:
            raise ToolError(f"unknown option `{option}`")
    if not arguments:
        raise ToolError("name a tool, such as `metal`, `metallib` or `clang`")
    tool = shutil.which(arguments[0], path=ROOT / "bin") or shutil.which(arguments[0])
    if tool is None:
        raise ToolError(f"there is no tool `{arguments[0]}`")
    if is_finding:
        print(tool)
        return 0
    become([tool, *arguments[1:]])
