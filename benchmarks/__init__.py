"""Times anymetal beside OpenCL and CUDA on the same kernels. Run it with `make bench`."""
