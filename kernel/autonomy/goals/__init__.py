"""What the project is for, and the work that follows from that and from what has happened."""
