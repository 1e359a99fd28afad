"""The operations behind the workbench and the tokens of the HTTP API."""
