"""``kk check``: holding a change to the rules of its base, from git alone.

It runs in the command's own process at every commit, so nothing here imports ``operations``, the
store or Pydantic, except on the way to a VM or to a policy that the change edits.
"""
