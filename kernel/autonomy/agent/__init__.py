"""The kernel's own agent: a model chooses small actions, and the kernel carries them out."""
