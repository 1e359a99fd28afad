"""The language models that the user has connected: choosing one, and calling it on the record."""
