"""Finding what bears on a question: graph walk, text index, vectors and their fusion."""
