"""Conversations of coding agents, as evidence."""
