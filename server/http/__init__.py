"""The HTTP API: a client of the daemon that acts for the holders of tokens."""
