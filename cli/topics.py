"""The first page of help, and a line for each group of commands."""

import textwrap

_START = {
    "demo": "See it work on a sample project",
    "init": "Make this folder a project",
    "import PATH": "Take in notes, documents or memories",
    "remember TEXT": "Store one thing",
    "recall QUERY": "Get the rules, facts and evidence that bear on something",
    "task": "Create, start and complete work that the kernel checks",
    "connect HARNESS": "Give Claude Code, Codex, Gemini or Cursor this memory",
    "ui": "See it all in the browser",
}

_SHELVES = {
    "Knowledge": "knowledge ontology forget export cypher schema audit hypothesis",
    "Work": "boot run state message handoff job note policy project goal artifact",
    "Execution": "mirror vm approvals capability secret agent llm",
    "Upkeep": "status doctor setup store daemon logs serve mcp token",
}

GROUPS = {
    "agent": "Let a connected model do a task.",
    "agent idle": "Safe work for when nobody is asking.",
    "approvals": "What waits for the operator's decision.",
    "artifact": "Files that matter, with their hashes and origins.",
    "audit": "Check the store, and run saved queries on it.",
    "capability": "What agents may do, by layer.",
    "daemon": "The process that owns the store.",
    "goal": "What the project is for, and the work that follows from it.",
    "handoff": "Pass unfinished work to the next agent.",
    "hypothesis": "Guesses, and the evidence for and against them.",
    "job": "Milestones and checkpoints of a long task.",
    "knowledge": "Read what is known.",
    "llm": "Connect language models and route between them.",
    "message": "Messages between agents.",
    "message contract": "The JSON Schemas that messages must fit.",
    "mirror": "Work on copies of files, and bring back a checked patch.",
    "note": "Daily notes, which the next session starts with.",
    "ontology": "Change what is known.",
    "ontology aspect": "The headings under which an entity's claims stand.",
    "ontology assertion": "Who said what: evidence, not truth.",
    "ontology claim": "Facts and rules, version by version.",
    "ontology entity": "The things that claims are about.",
    "ontology link": "Typed links between entities.",
    "ontology proposal": "Changes that wait for review.",
    "policy": "The rules for work, in .kk/policy.yaml.",
    "project": "The project as a whole.",
    "run": "One attempt at a task.",
    "secret": "Secrets lent to commands for a while.",
    "state": "State that the agents of a run share.",
    "store": "Back up, restore, rebuild or convert the store.",
    "task": "Work that is done only when the kernel has seen its checks pass.",
    "token": "Who may use the project over HTTP.",
    "vm": "The virtual machine that commands run in.",
}


def front_page(words: list[str]) -> str:
    lines = ["Usage: kk COMMAND [OPTIONS]", "", "What your agents know and are doing.", ""]
    lines += [f"  kk {usage:<17}{what}" for usage, what in _START.items()]
    shelves = {name: [w for w in held.split() if w in words] for name, held in _SHELVES.items()}
    placed = {*(usage.split()[0] for usage in _START), *" ".join(_SHELVES.values()).split()}
    shelves["Upkeep"] += [word for word in words if word not in placed]
    lines.append("")
    for name, held in shelves.items():
        label = f"  {name:<11}"
        lines += textwrap.wrap(
            ", ".join(held), 79, initial_indent=label, subsequent_indent=" " * 13
        )
    lines += ["", "Commands take --help and --json. Also: kk --version, kk --install-completion."]
    return "\n".join(lines)
