"""Checks that the default device can run a kernel."""

from ..metallic import run_simple_compute_example


def main() -> int:
    run_simple_compute_example()
    return 0


if __name__ == "__main__":
    main()
