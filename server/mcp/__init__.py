"""The Model Context Protocol door, on stdio and under ``kk serve``."""
