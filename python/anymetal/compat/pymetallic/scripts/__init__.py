"""The commands `metallic-demo` and `metallic-smoke`."""
