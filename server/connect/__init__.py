"""``kk connect``: the project's entries in the configuration files of coding agents."""
