"""What an instruction file's Markdown says, word for word."""

import pytest

from knowledge_kernel.kernel.admin.agents_md import SECTION
from knowledge_kernel.ontology.rules.wording import read_wording


def said(markdown):
    return [rule.text for rule in read_wording(markdown).rules]


@pytest.mark.parametrize(
    ("markdown", "rule"),
    [
        ("## Rules\n\nNever:\n\n- Push to main", "Never: Push to main"),
        ("Never:\n- Push to main", "Never: Push to main"),
        ("Never:\n\nPush to main", "Never: Push to main"),
        ("**Never**\n\n1. Push to main", "Never: Push to main"),
        ("**Never:**\n* Push to main", "Never: Push to main"),
        ("You must not\n\n+ push to main", "You must not: push to main"),
        ("- Never:\n  - Push to main", "Never: Push to main"),
        ("- **Don't**\n    - Push to main", "Don't: Push to main"),
        ("Never:\n\n\u2022 Push to main", "Never: Push to main"),
        ("Never:\n\n> - Push to main", "Never: Push to main"),
        ("Never:\n\n- In CI:\n  - Push", "Never: In CI: Push"),
        ("Never:\n\n**Git**\n\n- Push", "Never: Git: Push"),
        ("Niemals:\n\n- Auf main pushen", "Niemals: Auf main pushen"),
        ("<never>\n- Push to main\n</never>", "<never>: Push to main"),
        ("Never do that. For example, do:\n\n- Push", "Never do that. For example, do: Push"),
        ("## Conventions\n### Don't\n\n- Use floats", "Don't: Use floats"),
        ("# Shop\n## Don't\n### Money\n- Use floats", "Don't > Money: Use floats"),
        ("# Things to avoid\n## Money\n- Use floats", "Things to avoid > Money: Use floats"),
        ("Don't\n-----\n\n- Use floats", "Don't: Use floats"),
        ("| Do | Don't |\n|-|-|\n| cents | floats |", "Do: cents | Don't: floats"),
        ("Never run:\n\n```sh\nrm -rf data\n```", "Never run:\n```sh\nrm -rf data\n```"),
        ("## Never run\n\n    rm -rf data", "Never run:\n```\nrm -rf data\n```"),
        ("- Test with:\n\n  ```\n  make\n  ```", "Test with:\n```\nmake\n```"),
        ("# Shop\n## Never push to main\n## Notes", "Never push to main"),
    ],
)
def test_a_rule_keeps_what_it_depends_on(markdown, rule):
    assert said(markdown) == [rule]


def test_a_lead_in_reaches_its_own_list_only():
    markdown = "Never:\n\n- Push\n\nTest first.\n\n- Use cents\n\nDo not do these.\n\n- Rebase"
    assert said(markdown) == [
        "Never: Push",
        "Test first.",
        "Use cents",
        "Do not do these.",
        "Do not do these. Rebase",
    ]


def test_an_item_with_items_below_it_is_a_rule_too():
    markdown = "- Use cents\n  - Also in tests\n- Sign commits\n  - [ ] With which key?"
    assert said(markdown) == ["Use cents", "Use cents: Also in tests", "Sign commits"]


def test_each_item_and_paragraph_is_a_rule_on_its_line():
    markdown = (
        "- PREFER small fixtures.\n- **Avoid** wildcard\n  imports.\n\nEndpoints need a test."
    )
    assert read_wording(markdown).rules == (
        (1, "PREFER small fixtures."),
        (2, "**Avoid** wildcard imports."),
        (5, "Endpoints need a test."),
    )


@pytest.mark.parametrize(
    "markdown",
    [
        "- ~~Always indent with tabs.~~",
        "- ~~Always indent with tabs.~~ (dropped in March)",
        "- **~~Always indent with tabs.~~**",
        "- <del>Always indent with tabs.</del>",
        "- ~~Tabs:~~\n  - In Python\n\n```\nexpand -t4\n```",
        "~~Always~~\n\n- Indent with tabs",
        "- [ ] Decide whether we must sign commits",
        "1. [ ] Decide\n   - whether to sign",
        "## Style\n### Retired\n\n- Always indent with tabs.",
        "## Deprecated rules\n### Style\n\n- Always indent with tabs.",
        "## Style (no longer applies)\n\nAlways indent with tabs.",
        "## ~~Style~~\n\nAlways indent with tabs.",
        "These rules no longer apply:\n\n- Always indent with tabs.",
        "**Retired:**\n- Always indent with tabs.",
        "- Always indent with tabs. (retired)",
        "- OBSOLETE: always indent with tabs.",
        "<!--\n- Always indent with tabs.\n-->",
        "# Shop",
        "@docs/style.md",
        SECTION,
    ],
)
def test_what_is_not_in_force_is_no_rule(markdown):
    assert said(f"{markdown}\n\n# Next\n\nStill read.") == ["Next: Still read."]


@pytest.mark.parametrize(
    ("markdown", "rule"),
    [
        ("- Indent with ~~tabs~~ spaces.", "Indent with spaces."),
        ("- ~~Use tabs.~~ Use spaces.", "Use spaces."),
        ("- [x] Sign commits", "Sign commits"),
        ("- Write `~~a~~` and `<!-- b -->` so.", "Write `~~a~~` and `<!-- b -->` so."),
        ("## Deprecated APIs\n- Do not call `old()`", "Deprecated APIs: Do not call `old()`"),
        ("## Retired\n- Tabs\n## Style\n- Spaces", "Style: Spaces"),
        ("- Remove obsolete code", "Remove obsolete code"),
    ],
)
def test_what_only_looks_retired_stands(markdown, rule):
    assert said(markdown) == [rule]


def test_imports_are_not_taken_from_code_or_addresses():
    markdown = (
        "See @docs/a.md, not `@b.md`; ask ada@c.md.\n\n```\n@d.md\n```\n\n- ~~@e.md~~\n- @f.md"
    )
    assert read_wording(markdown).imports == ((1, "docs/a.md"), (8, "f.md"))


@pytest.mark.parametrize("empty", ["-", "1.", "- <!-- to do -->", ">"])
def test_an_empty_item_or_quotation_says_nothing(empty):
    assert said(f"- Be brief.\n\n{empty}\n\nKeep cents.") == ["Be brief.", "Keep cents."]
