"""Anchors tie knowledge to the code that it is about, and show when the code has moved on."""
