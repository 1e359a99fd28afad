"""The operations under ``kk knowledge``."""
