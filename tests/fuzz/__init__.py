"""Random kernels, compared bit for bit between a device and the reference interpreter.

Every kernel ends, has no race and has one right result, so any difference is a fault of ours.
`python -m tests.fuzz --help` describes the long run and the reducer.
"""
