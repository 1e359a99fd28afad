"""A value of the project's ``.env`` is in no answer that quotes the checkout's files."""

import pytest

KEY = "Vq7rLm2xZp9Kd4Tn8Ws"
ASKED = {
    "recall": lambda kk: kk.recall("who calls open_mill?"),
    "impact": lambda kk: kk.impact(["shop/mill.py"]),
    "rules": lambda kk: kk.rules(),
    "signatures": lambda kk: kk.cypher("MATCH (s:Symbol) RETURN s.signature"),
    "commits": lambda kk: kk.cypher("MATCH (c:`Commit`) RETURN c.subject"),
}


@pytest.fixture
def mill(shop):
    shop.write({".env": f"MILL_TOKEN={KEY}\n"})
    files = {".gitignore": ".env\n", "AGENTS.md": f"- Always open the mill with {KEY}.\n"}
    files["shop/mill.py"] = f"def open_mill(door='{KEY}'):\n    return door\n"
    return shop.commit(files, f"Open the mill with {KEY}")


@pytest.mark.parametrize("question", ASKED)
def test_it_is_redacted_from_the_answer(mill, synced, question):
    answer = str(ASKED[question](synced))
    assert KEY not in answer and "[redacted secret value]" in answer


def test_a_memory_that_was_kept_on_purpose_still_has_it(mill, synced):
    synced.remember(f"The mill's door opens to {KEY}.", keep_secrets=True)
    assert KEY in synced.recall("what opens the mill's door?").results[0].text
