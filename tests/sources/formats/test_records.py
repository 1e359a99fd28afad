"""JSON Lines, YAML and tables."""

import json

import pytest

from knowledge_kernel.protocol.errors import KernelError
from knowledge_kernel.sources.formats.tables import parse_table
from knowledge_kernel.sources.formats.yamlfile import parse_yaml
from knowledge_kernel.workspace.jsonlines import JsonLine, parse_json_lines

OBJECTS = [{"text": "one"}, {"text": "two\u2028lines"}]
LINES = [json.dumps(item, ensure_ascii=False) for item in OBJECTS]


def outcome(text):
    items = parse_json_lines(text, name="f")
    return [item.data if isinstance(item, JsonLine) else (item.line, item.code) for item in items]


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(LINES),
        "# exported\n\n" + ",\n  \n".join(LINES) + "\n\n",
        "```json\n" + "\n".join(LINES) + "\n```\n",
        json.dumps(OBJECTS),
        json.dumps(OBJECTS, indent=2),
        "\n".join(json.dumps(item, indent=2) for item in OBJECTS),
    ],
)
def test_json_objects_read_the_same_in_any_layout(text):
    assert outcome(text) == OBJECTS


def test_a_bad_json_line_costs_only_itself():
    deep = '{"a":' * 5000 + "1" + "}" * 5000
    assert outcome(f'{LINES[0]}\n42\n{deep}\n{{"text": "\\ud83d"}}\n{{"text": "cu') == [
        OBJECTS[0],
        (2, "invalid_json"),
        (3, "nested_too_deeply"),
        {"text": "\ufffd"},
        (5, "invalid_json"),
    ]


def test_yaml_is_plain_data_with_dates_left_as_text():
    text = "base: &base\n\tday: 2024-03-31\n\tsize: 2\nother:\n  <<: *base\n  size: 3\n"
    assert parse_yaml(text, name="f")["other"] == {"day": "2024-03-31", "size": 3}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: 1\na: 2", "line 2: the key 'a' appears twice"),
        ("a: &a [*a]", "nested more than"),
        ("[1," * 100_000, "nested more than"),
        (
            "k0: &k0 [x]\n" + "".join(f"k{n + 1}: &k{n + 1} [{f'*k{n},' * 9}]\n" for n in range(9)),
            "expands to more than",
        ),
    ],
    ids=["twice", "cycle", "deep", "aliases"],
)
def test_unusable_yaml_is_refused_with_its_cause(text, cause):
    with pytest.raises(KernelError, match=cause):
        parse_yaml(text, name="f")


@pytest.mark.parametrize(
    "text",
    [
        'entity,value\nLedger,"a, b"\n',
        "ENTITY\tValue\nLedger\ta, b",
        'Facts, March\n\nEntity ; Value ;\n;;\nLedger ; "a, b" ;\n',
        "sep=;\nentity;value\nLedger;a, b\n",
        "| Entity | Value |\n| --- | --- |\n| Ledger | a, b |\n",
        'value,entity\n# checked\nvalue,entity\n"a, b",Ledger\n',
    ],
)
def test_a_table_reads_the_same_in_any_layout(text):
    table = parse_table(text, name="f", is_header=lambda columns: "entity" in columns)
    assert [row.cells for row in table.rows] == [{"entity": "Ledger", "value": "a, b"}]
    assert not table.problems


def test_a_row_with_too_many_cells_is_reported_and_not_cut_short():
    table = parse_table("entity,value\nLedger,a, b\nBilling,c\n", name="f")
    assert [problem.line for problem in table.problems] == [2]
    assert [row.line for row in table.rows] == [3]
