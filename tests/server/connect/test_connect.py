import json
import tomllib

import pytest

from knowledge_kernel.protocol.harnesses import HARNESSES
from knowledge_kernel.server.connect.changes import planned_changes
from knowledge_kernel.server.connect.connection import Connection

THEIRS = {
    ".mcp.json": '{\n  "mcpServers": {\n    "other": {"command": "x"}\n  }\n}\n',
    ".claude/settings.json": json.dumps(
        {
            "permissions": {"allow": ["Bash(ls)"]},
            "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "make lint"}]}]},
        },
        indent=4,
    ),
    ".codex/config.toml": '# mine\nmodel = "m"\n\n[mcp_servers.other]\ncommand = "x" # why\n\n'
    "# about the profile\n[profiles.fast]\nmodel = 'n'\n",
    ".gemini/settings.json": '{\n  // mine\n  "context": {"fileName": "RULES.md"}\n}\n',
    ".cursor/mcp.json": '{\n  "mcpServers": {\n    "other": {"command": "x"}, // why\n  },\n}\n',
    ".cursor/hooks.json": '{"version": 1, "hooks": {"stop": [{"command": "make lint"}]}}',
    "opencode.jsonc": '{\n  // mine\n  "model": "m"\n}\n',
    "CLAUDE.md": "# Claude's\n",
    "AGENTS.md": "# Ours\n\nBe kind.\n",
}


def connect(root, harness, command="kk", **options):
    changes = planned_changes(root, Connection(HARNESSES[harness], [command], **options))
    for change in changes:
        change.apply()
    return {change.name: change.action for change in changes}


def files(root):
    found = (path for path in root.rglob("*") if path.is_file() and ".kk" not in path.parts)
    return {str(path.relative_to(root)): path.read_bytes() for path in found}


def put(root, texts, encode=str.encode):
    for name, text in texts.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_bytes(encode(text))


@pytest.mark.parametrize("harness", HARNESSES)
@pytest.mark.parametrize(
    "encode",
    [
        None,
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
    ],
    ids=["no files", "plain", "windows", "utf-16"],
)
def test_connecting_is_harmless_twice_and_undo_restores_every_byte(root, harness, encode):
    put(root, THEIRS if encode else {}, encode)
    before = files(root)
    assert "unchanged" not in connect(root, harness).values()
    assert set(connect(root, harness).values()) == {"unchanged"}
    connect(root, harness, undo=True)
    assert files(root) == before
    assert set(connect(root, harness, undo=True).values()) == {"unchanged"}


def test_the_entries_stand_beside_what_was_there(root):
    put(root, THEIRS)
    connect(root, "claude-code", agent="docs")
    connect(root, "codex")
    servers = json.loads((root / ".mcp.json").read_text())["mcpServers"]
    args = ["mcp", "--actor", "claude-code", "--agent", "docs"]
    assert servers == {
        "other": {"command": "x"},
        "knowledge-kernel": {"command": "kk", "args": args},
    }
    hooks = json.loads((root / ".claude/settings.json").read_text())["hooks"]
    commands = [hook["command"] for group in hooks["Stop"] for hook in group["hooks"]]
    assert commands == ["make lint", ours := "kk hook claude-code --agent docs", f"{ours} --wait"]
    codex = tomllib.loads((root / ".codex/config.toml").read_text())
    assert codex["mcp_servers"]["knowledge-kernel"]["args"] == ["mcp", "--actor", "codex"]
    assert codex["profiles"] == {"fast": {"model": "n"}}


def test_a_moved_install_replaces_the_command_and_keeps_the_users_additions(root):
    connect(root, "claude-code", "/old place/kk")
    entry = json.loads((root / ".mcp.json").read_text())
    entry["mcpServers"]["knowledge-kernel"]["env"] = {"MINE": "1"}
    put(root, {".mcp.json": json.dumps(entry)})
    connect(root, "claude-code", "/new/kk")
    assert b"old place" not in b"".join(files(root).values())
    assert '"MINE"' in (root / ".mcp.json").read_text()
    assert len(json.loads((root / ".claude/settings.json").read_text())["hooks"]["Stop"]) == 2


def test_the_section_stays_while_another_harness_is_connected(root):
    connect(root, "codex")
    connect(root, "cursor")
    connect(root, "codex", undo=True)
    assert set(files(root)) == {"AGENTS.md", ".cursor/mcp.json", ".cursor/hooks.json"}


@pytest.mark.parametrize("name", ["AGENTS.md", "CLAUDE.md"])
def test_a_file_outside_the_repository_gets_no_section(root, tmp_path, name):
    (outside := tmp_path / "profile").write_text("# Mine\n")
    (root / name).symlink_to(outside)
    connect(root, "claude-code")
    assert outside.read_text() == "# Mine\n"


def test_a_linked_file_stays_a_link(root):
    put(root, {"CLAUDE.md": "# Ours\n"})
    (root / "AGENTS.md").symlink_to("CLAUDE.md")
    connect(root, "codex")
    assert (root / "AGENTS.md").is_symlink()
    assert "kk recall" in (root / "CLAUDE.md").read_text()


@pytest.mark.parametrize(("text", "due"), [("# Ours\n", True), ("See @AGENTS.md\n", False)])
def test_claude_code_gets_the_section_in_the_file_that_it_loads(root, text, due):
    put(root, {"CLAUDE.md": text})
    connect(root, "claude-code")
    assert ("kk recall" in (root / "CLAUDE.md").read_text()) == due


def test_personal_settings_go_to_the_main_checkout_and_stay_out_of_git(root, repository):
    main = repository(root).init().commit()
    connect(main.worktree(root.with_name("feature")).root, "claude-code")
    assert "kk hook claude-code" in (root / ".claude/settings.local.json").read_text()
    assert main.git("status", "--porcelain") == ""


def test_the_hooks_of_an_earlier_release_are_brought_up_to_date(root):
    hook = {"type": "command", "command": "kk hook claude-code", "timeout": 15}
    old = {"PreToolUse": [{"matcher": "Bash|Edit", "hooks": [hook]}], "Stop": [{"hooks": [hook]}]}
    put(root, {".claude/settings.json": json.dumps({"hooks": old})})
    connect(root, "claude-code")
    hooks = json.loads((root / ".claude/settings.json").read_text())["hooks"]
    [before_tool], [stop, _] = hooks["PreToolUse"], hooks["Stop"]
    assert "Read" in before_tool["matcher"] and stop["hooks"][0]["timeout"] > 120


@pytest.mark.slow
def test_without_a_name_those_in_use_are_connected_and_the_doctor_follows(cli, root):
    def codes():
        return [f["code"] for f in cli.json("doctor")["findings"] if f["area"] == "harnesses"]

    assert cli.json("connect", code=1)["error"]["code"] == "no_harness"
    put(root, {"GEMINI.md": "# Ours\n", "opencode.json": "{}"})
    assert codes() == ["harness_not_connected"] * 2 + ["harness_unused"]
    assert cli.json("connect")["harnesses"] == ["gemini", "opencode"]
    cli.run("hook", "gemini", "--timeout=300", input='{"hook_event_name": "SessionStart"}')
    assert codes() == ["harness_connected", "hook_never_ran", "harness_unused"]


@pytest.mark.parametrize(
    ("harness", "name", "text"),
    [
        ("claude-code", ".claude/settings.json", '{"hooks": '),
        ("claude-code", ".claude/settings.json", '{"hooks": {"Stop": "make"}}'),
        ("claude-code", ".mcp.json", '{"mcpServers": []}'),
        ("codex", ".codex/config.toml", "model = "),
        ("codex", ".codex/config.toml", "mcp_servers = 3"),
    ],
)
def test_an_unparsable_file_stops_every_change(root, refused, harness, name, text):
    put(root, {name: text})
    assert name in refused("invalid_harness_config", connect, root, harness).message
    assert files(root) == {name: text.encode()}


@pytest.mark.slow
def test_one_command_sets_a_repository_up(root, repository, cli_in):
    repository(root).init().commit({"go.mod": "", "a_test.go": "", "AGENTS.md": "- Use tabs.\n"})
    cli = cli_in(root)
    cli.run("connect", "codex", "--dry-run")
    cli.run("connect", "codex", "--undo")
    assert not (root / ".kk").exists()
    reply = cli.json("connect", "codex")
    assert reply["tests"] == ["go test ./..."] and reply["sync"]["rules"] >= 1
    assert "go test ./..." in (root / ".kk/policy.yaml").read_text()
    again = cli.run("connect", "codex").stdout
    assert "go test ./..." in again and "Following" not in again


@pytest.mark.slow
def test_a_dry_run_shows_the_diff_and_writes_nothing(cli, root):
    before = files(root)
    assert '+    "knowledge-kernel": {' in cli.run("connect", "cursor", "--dry-run").stdout
    assert files(root) == before
    assert [file["action"] for file in cli.json("connect", "cursor")["files"]] == ["created"] * 3


@pytest.mark.parametrize(("link", "file"), [("CLAUDE.md", "AGENTS.md"), ("AGENTS.md", "CLAUDE.md")])
def test_a_link_that_git_wrote_as_text_stands(root, repository, tmp_path, link, file):
    (root / link).symlink_to(file)
    repo = repository(root).init().commit({file: "Be kind.\n"})
    repo.git("clone", "-q", "--config=core.symlinks=false", root, clone := tmp_path / "clone")
    connect(clone, "claude-code")
    assert (clone / link).read_text() == file
    assert (clone / file).read_text().count("kk boot") == 1
    connect(clone, "claude-code", undo=True)
    assert repository(clone).git("status", "--porcelain") == ""


def test_the_section_also_goes_into_the_file_that_overrides_agents_md(root):
    put(root, theirs := {"AGENTS.md": "Be kind.\n", "AGENTS.override.md": "Be brief.\n"})
    connect(root, "codex")
    assert all("kk boot" in (root / name).read_text() for name in theirs)
    connect(root, "codex", undo=True)
    assert {name: (root / name).read_text() for name in theirs} == theirs
