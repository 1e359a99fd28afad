"""The kk command."""
