"""The daemon that owns a project's store, and the servers for MCP, HTTP and the workbench."""
