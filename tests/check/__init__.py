"""The `check` device: planted bugs, and the right kernels that look like them."""
