"""The embedding model and the cross-encoder, and where their files are found."""
