"""Real kernels, launched as their host code would and compared with NumPy."""
