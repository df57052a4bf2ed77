"""Compares our front end with clang's own vector types, on which Apple's compiler is built.

The interpreter shares the front end with every device, so it cannot find the front end's faults.
"""
