"""``kk check``: holding a change to the terms of its base, from git alone."""
