"""What both ends of the socket share. Imports nothing heavy."""
