"""Gates: what the kernel sees for itself before it calls a task done."""
