"""What a model is told, and above all what it is spared."""

import json

import pytest

from knowledge_kernel.cli.hook_events import Event
from knowledge_kernel.protocol.harnesses import HARNESSES
from knowledge_kernel.recall.budget import estimate_tokens

NO_PRINT = "Never call `print()` in a handler."
UNRELATED = "".join(f"- Never call `legacy_{n}()` when you fix a total.\n" for n in range(60))
CODE = {
    "billing/invoice.py": "def round_total(cents): ...\n",
    "mail.py": "def send(letter): ...\n",
}


@pytest.fixture
def follow(kk, root, repository):
    def follow(files, links=(), settings=""):
        git = repository(root).init().write(files)
        for name, target in dict(links).items():
            (root / name).symlink_to(target)
        git.commit()
        kk.sync()
        with (root / ".kk/config.toml").open("a") as config:
            config.write(f"\n[hooks]\n{settings}\n")

    return follow


@pytest.fixture
def told(kk):
    def told(name, session="s1", **args):
        return kk.call(f"hook {name}", session=session, **args).context or ""

    return told


def listed(text):
    return [line for line in text.splitlines() if line.startswith("- ")]


def test_an_edit_is_told_the_rules_of_a_guide_that_it_breaks_and_no_others(follow, told):
    guide = f"{UNRELATED}- {NO_PRINT}\n- Catch specific exceptions.\n"
    follow({"AGENTS.md": "Always read [the guide](docs/guide.md).\n", "docs/guide.md": guide})
    edit = {"path": "a.py", "text": "try:\n    print(1)\nexcept Exception:\n    raise"}
    assert not told("start") + told("file", path="a.py") + told("write", path="a.py", text="a = 1")
    assert sorted(listed(told("write", **edit))) == [
        "- Catch specific exceptions. [docs/guide.md:62]",
        f"- {NO_PRINT} [docs/guide.md:61]",
    ]
    assert not told("write", **edit) + told("file", path="a.py")


def test_three_rules_are_told_and_the_remainder_is_not_dripped(kk, follow, told):
    follow({".cursorrules": UNRELATED})
    edit = {"path": "a.py", "text": "\n".join(f"legacy_{n}()" for n in range(9))}
    assert len(listed(told("write", **edit))) == 3
    assert not told("write", **edit)
    assert "legacy_40" in told("file", path="b.py", read=False, text="legacy_40()")
    assert len(kk.rules(["a.py"]).rules) == 60


@pytest.mark.parametrize(
    ("files", "links", "silent"),
    [
        ({"AGENTS.md": NO_PRINT}, {"CLAUDE.md": "AGENTS.md"}, "claude-code codex"),
        ({"docs/ai.md": NO_PRINT}, {"CLAUDE.md": "docs/ai.md"}, "claude-code"),
        ({"AGENTS.md": NO_PRINT, "CLAUDE.md": "@AGENTS.md"}, {}, "claude-code codex"),
        ({"AGENTS.md": "@docs/ai.md", "docs/ai.md": NO_PRINT}, {}, "claude-code"),
        ({"CLAUDE.md": NO_PRINT, "GEMINI.md": NO_PRINT}, {}, "claude-code gemini"),
        ({"CLAUDE.md": NO_PRINT, ".cursorrules": "Do not use `print`; log."}, {}, "claude-code"),
        ({"CLAUDE.md": "Never call `input()` in a handler.", "GEMINI.md": NO_PRINT}, {}, "gemini"),
    ],
)
def test_what_a_harness_loads_or_another_file_restates_is_not_told(
    follow, told, files, links, silent
):
    follow(files, links)
    for name in ("claude-code", "codex", "gemini"):
        assert not told("start", name, harness=name)
        lines = listed(told("write", name, harness=name, path="a.py", text="print(1)"))
        assert len(lines) == (name not in silent), name


def test_a_nested_file_counts_as_loaded_once_a_read_has_loaded_it(follow, told):
    follow({"api/AGENTS.md": NO_PRINT, "CLAUDE.md": "Be brief."}, {"api/CLAUDE.md": "AGENTS.md"})
    edit = {"path": "api/a.py", "text": "print(1)"}
    assert not told("file", path="api/b.py") + told("write", **edit)
    assert NO_PRINT in told("write", "unread", **edit)
    assert not told("write", "kept", path="api/a.py", text="log(1)")


def test_a_description_is_never_told_as_a_rule(follow, told):
    layout = "## Layout\n\n- `api/routes.py` - the routes, run by `pytest`\n"
    follow({"api/GEMINI.md": layout, ".cursorrules": "This project uses `pytest`."})
    assert not told("file", path="api/routes.py") + told("shell", command="pytest api")


def test_a_file_that_the_shell_writes_counts_as_an_edit(follow, told):
    follow({"api/GEMINI.md": NO_PRINT})
    assert not told("shell", command="cat > a.py <<'EOF'\nprint(1)\nEOF")
    assert NO_PRINT in told("shell", command="cd api && cat > a.py <<'EOF'\nprint(1)\nEOF")


def test_a_rule_that_names_a_program_is_told_once(follow, told):
    follow({".cursorrules": "Start the database before you run `pytest`."})
    assert "database" in told("shell", command="pytest -q")
    assert not told("shell", command="pytest -x")


@pytest.mark.parametrize("prompt", ["yes, go on", "Looks good, thanks!", "push it", "1", "do it"])
def test_a_prompt_that_only_steers_gets_nothing(kk, follow, told, prompt):
    follow({"push.py": "def go(): ...\n", ".cursorrules": "Commit messages name the ticket."})
    kk.remember("Yes, go on and push it; it looks good.")
    assert not told("prompt", prompt=prompt)
    assert listed(told("prompt", prompt="commit this")) == [
        "- Commit messages name the ticket. [.cursorrules:1]"
    ]


def test_a_prompt_gets_its_file_first_with_no_reasons_and_no_change_log(follow, told, root):
    log = "## 0.1\n\nFix round_total, which rounded the total of an invoice down.\n"
    follow({**CODE, "CHANGELOG.md": log, ".cursorrules": UNRELATED})
    answer = told("prompt", prompt=f"Fix round_total in {root}/billing, it rounds the total down")
    assert listed(answer) == ["- billing/invoice.py: round_total:1"]


def test_an_exact_answer_comes_without_the_change_log(kk, follow):
    log = "## 0.1\n\nWho calls round_total must now pass cents.\n"
    follow({**CODE, "CHANGELOG.md": log, "pay.py": "from billing.invoice import round_total\n"})
    exact = kk.recall("who calls round_total")
    assert exact.answer and not exact.results
    assert kk.recall("since which release must one pass cents?").results[0].source == "CHANGELOG.md"


def test_an_exact_answer_comes_only_with_passages_that_name_the_code(kk, follow):
    near = "# Totals\n\nWho calls us about a round total gets the total, rounded.\n"
    follow({**CODE, "near.md": near, "api.md": "# API\n\n`round_total` takes cents.\n"})
    assert [hit.source for hit in kk.recall("who calls round_total").results] == ["api.md"]


def test_no_file_is_named_where_many_are_as_likely(follow, told):
    follow(
        {f"tax/country_{n}.py": "def apply_rate(amount):\n    return amount\n" for n in range(30)}
    )
    assert not told("prompt", prompt="Fix how the rate is applied to an amount")


def test_a_session_keeps_to_its_budget_but_for_enforced_rules(kk, follow, told):
    follow({".cursorrules": UNRELATED}, settings="session_tokens = 200")
    answers = [told("write", path="a.py", text=f"legacy_{n}()") for n in range(12)]
    *rules, notice = filter(None, answers)
    assert 2 < len(rules) < 11 and sum(map(estimate_tokens, rules)) <= 200
    assert "`kk rules PATH`" in notice and not listed(notice)
    for number in range(5):
        kk.rule.add(f"Keep contract {number}.", applies_to=["api/"], check=f"test {number}")
    assert len(listed(told("write", path="api/a.py", text="a = 1"))) == 5
    told("start", source="compact")
    assert "legacy_11" in told("write", path="a.py", text="legacy_11()")


def test_a_start_is_silent_with_nothing_new_to_say(kk, follow, told):
    follow({"AGENTS.md": NO_PRINT, "GEMINI.md": UNRELATED})
    assert not told("start", source="startup")
    kk.rule.add("Money is kept in whole cents.")
    assert "whole cents" in told("start", source="startup")
    assert not told("start", source="resume")


def test_what_a_patch_has_no_room_for_does_not_count_as_told(kk, root, follow, told):
    follow(CODE)
    for number in range(6):
        text = f"Contract {number}: " + "mind every détail " * 150
        kk.rule.add(text, applies_to=[f"part{number}/"], check="true")
    patch = "".join(f"*** Add File: part{number}/a.py\n+a = 1\n" for number in range(6))
    fields = {"hook_event_name": "PreToolUse", "session_id": "s1", "cwd": str(root)}
    event = Event(HARNESSES["codex"], fields | {"tool_name": "apply_patch", "tool_input": patch})
    heard = []
    for _ in range(2):
        said = ""
        for op, args in event.requests():
            room = event.harness.most_text - len(said.encode())
            said += kk.call(op, **event.caller, **args, room=room).context or ""
        assert len(said.encode()) <= event.harness.most_text
        heard.append(said)
    assert "Run `kk rules`" in heard[0]
    assert all("".join(heard).count(f"Contract {number}:") == 1 for number in range(6))


def test_an_earlier_session_is_quoted_without_the_path_of_its_transcript(told, tmp_path):
    said = {"user": "Why is the walrus cache slow?", "assistant": "The walrus cache has no index."}
    lines = ({"type": k, "sessionId": "s0", "message": {"content": v}} for k, v in said.items())
    (transcript := tmp_path / "s0.jsonl").write_text("\n".join(map(json.dumps, lines)))
    told("end", "s0", transcript=transcript)
    answer = told("prompt", prompt="Does the walrus cache have an index?")
    assert "has no index" in answer and str(tmp_path) not in answer
