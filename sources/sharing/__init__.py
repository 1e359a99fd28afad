"""``.kk/knowledge/``: the knowledge that travels in git. Start reading at ``exchange``."""
