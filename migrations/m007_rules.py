"""Rules that bind only some paths, and the rules of instruction files that runs relied on."""

from .steps import FLAG, INTEGER, KEY, PATH, PATTERN, PROSE, edges, many, nodes

STEPS = [
    nodes("Claim", applies_to=many(PATTERN)),
    nodes("FileRule", text=PROSE, source=PATH, line=INTEGER, applies_to=many(PATH)),
    nodes("RuleSet", rule_ids=many(KEY)),
    edges("RELIED_ON", ("Run", "FileRule")),
    edges("PACKED_UNDER", ("Run", "RuleSet")),
    edges("HELD_TO", ("Run", "FileRule"), reworded=FLAG),
]
