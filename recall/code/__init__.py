"""Code and history: a cache of what git holds, and which files a piece of work will touch."""
