"""What only a GPU with memory of its own could get wrong."""
