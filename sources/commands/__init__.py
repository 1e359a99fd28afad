"""The commands that bring knowledge in or take it back, each of which uses several stages."""
