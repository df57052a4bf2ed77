"""Runs pymetallic's demonstrations."""

import argparse
import os
import tempfile

from ..helpers import MetallicDemo
from ..metallic import run_simple_compute_example


def main() -> None:
    names = [name.removeprefix("demo_") for name in dir(MetallicDemo) if name.startswith("demo_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick_test", action="store_true", help="only run one small kernel")
    parser.add_argument("--out_dir", help="where animations go (default: a new temporary folder)")
    parser.add_argument("--demos", nargs="+", choices=[*names, "all"], default=["all"])
    options = parser.parse_args()
    if options.quick_test:
        run_simple_compute_example()
        return

    folder = options.out_dir or tempfile.mkdtemp(prefix="pymetallic-demo-")
    os.makedirs(folder, exist_ok=True)
    demo = MetallicDemo(out_path=folder)
    if "all" in options.demos:
        demo.run_complete_demo()
    else:
        for name in options.demos:
            demo.get_demos()[name]()


if __name__ == "__main__":
    main()
