"""How an operation is declared, validated and run."""
