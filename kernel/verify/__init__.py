"""The one judgement of a change. It knows no task and no store.

``kk check`` runs it in the command's own process at every commit, so nothing here imports
``operations``, the store or Pydantic, except on the way to a VM.
"""
