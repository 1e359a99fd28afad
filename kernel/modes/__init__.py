"""What the kernel may do of its own accord, and what it does when nobody is asking."""
