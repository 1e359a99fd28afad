"""A folder that starts empty, from which only a reviewed, hash-checked patch comes back."""
