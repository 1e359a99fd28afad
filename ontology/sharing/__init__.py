"""Knowledge that travels in git, as the files of ``.kk/knowledge/``."""
