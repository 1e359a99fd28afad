"""What the kernel does when nobody is asking."""
