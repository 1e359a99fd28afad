"""Knowledge Kernel: one local graph for what agents know and what they are doing."""
