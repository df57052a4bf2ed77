"""What a kernel means: the same on every device, checked against NumPy and plain Python."""
