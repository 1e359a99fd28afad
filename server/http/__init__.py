"""The HTTP door: a client of the daemon that speaks for the holders of tokens."""
