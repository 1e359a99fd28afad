"""What each citation of a report rested on when it was first seen."""

from .steps import KEY, PATH, TIME, many, nodes

STEPS = [nodes("CitationAnchor", report=PATH, source=PATH, version=KEY, basis=many(KEY), at=TIME)]
