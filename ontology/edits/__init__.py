"""The operations under ``kk ontology``: each can be applied, tried out or proposed."""
