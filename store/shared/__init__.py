"""A journal that several nodes share in PostgreSQL. Only this package imports psycopg."""
