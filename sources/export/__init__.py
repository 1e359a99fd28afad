"""Writing the graph out in open formats. Each writer follows the schema, whatever its tables."""
