import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from knowledge_kernel.kernel.tasks.state.values import SPILL_BYTES, pack, unpack
from knowledge_kernel.store.blobs import Blobs

LARGE = "é" * SPILL_BYTES
VALUES = st.recursive(
    st.none() | st.integers() | st.sampled_from(["", LARGE, "x" * 3000]),
    lambda inner: (
        st.lists(inner, max_size=4)
        | st.dictionaries(st.sampled_from(["", "a/b", "~1", "0", "ref", "hash"]), inner)
    ),
    max_leaves=12,
)


@pytest.fixture(scope="module")
def blobs(tmp_path_factory):
    return Blobs(tmp_path_factory.mktemp("blobs"))


@settings(max_examples=60, deadline=None)
@given(VALUES)
def test_any_value_comes_back_whole_from_a_small_row(blobs, value):
    packed = pack(blobs, value)
    assert len(packed.text.encode()) <= SPILL_BYTES
    assert unpack(blobs, *packed) == value


def test_only_the_large_part_of_a_nested_value_leaves(blobs):
    packed = pack(blobs, {"status": "ok", "logs": [{"text": LARGE}]})
    kept = json.loads(packed.text)
    assert kept["status"] == "ok"
    assert kept["logs"][0]["text"].keys() == {"ref", "hash", "bytes"}
    assert packed.spilled == ("/logs/0/text",)


def test_the_limit_is_in_bytes_of_json(blobs):
    assert pack(blobs, "x" * (SPILL_BYTES - 2)).spilled == ()
    assert pack(blobs, "x" * (SPILL_BYTES - 1)).spilled == ("",)


def test_a_users_object_that_looks_like_a_reference_is_left_alone(blobs):
    lookalike = json.loads(pack(blobs, LARGE).text)
    assert unpack(blobs, *pack(blobs, lookalike)) == lookalike


def test_what_json_cannot_carry_is_refused(blobs, refused):
    deep = []
    for _ in range(100):
        deep = [deep]
    refused("invalid_value", pack, blobs, deep)
    refused("invalid_value", pack, blobs, {"x": float("nan")})
