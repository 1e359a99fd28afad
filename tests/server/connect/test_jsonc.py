import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from knowledge_kernel.server.connect.jsonc import Document

LAYOUTS = [
    "{}\n",
    '{"a": 1}',
    '{"a":{"b":[1,2]},"c":"// no comment"}',
    '{\n  "a": 1 // why\n}\n',
    '{\n\t"a": 1,\n}\n',
    '// head\n{\n    /* "mcpServers": {} */\n    "a": [\n        1\n    ]\n    // tail\n}\n',
    '\ufeff{\r\n  "mcpServers": {\r\n    "other": {"command": "x"} // mine\r\n  }\r\n}\r\n',
    "{\n  // only a comment\n}\n",
]


@pytest.mark.parametrize("text", LAYOUTS)
def test_removing_what_was_added_gives_the_same_bytes(text):
    document = Document(text)
    document.set(("mcpServers", "ours"), {"args": ["a", "b"]})
    document.append(("hooks", "Stop"), {"type": "command"})
    again = Document(document.text)
    assert again.get("mcpServers", "ours") == {"args": ["a", "b"]}
    assert again.get("a") == Document(text).get("a")
    again.remove("mcpServers", "ours")
    again.remove("hooks", "Stop", 0)
    assert again.text == text


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=6,
)


@settings(max_examples=40, deadline=None)
@given(st.dictionaries(st.text(max_size=3), values, min_size=1), st.sampled_from([None, 2, "\t"]))
def test_plain_json_stays_plain_json(data, indent):
    for key in data:
        document = Document(json.dumps(data, indent=indent))
        document.set(("added key", "below"), [1])
        document.remove(key)
        rest = {name: value for name, value in data.items() if name != key}
        assert json.loads(document.text) == {**rest, "added key": {"below": [1]}}


@pytest.mark.parametrize(
    "text", ['{"a": 1', '{"a" 1}', '{"a": 1 "b": 2}', "[]", "{} {}", "{a: 1}", "[" * 5000, "/* x"]
)
def test_what_is_not_an_object_is_refused(text):
    with pytest.raises(ValueError):
        Document(text)
