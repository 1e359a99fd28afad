"""The conversations of coding agents as evidence, with one reader for each harness."""
