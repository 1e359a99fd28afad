"""A checkout as it stands. This package alone calls git and walks trees; it knows no graph."""
