from .ontology import edited

RENDERERS = {"rule add": edited, "rule remove": edited}
