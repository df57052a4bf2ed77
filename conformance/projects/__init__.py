"""Published projects for MLX and PyTorch, whose own tests run unedited."""
