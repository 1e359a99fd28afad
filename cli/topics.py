"""The first page of help, and a line for each group of commands."""

import textwrap

_START = {
    "connect HARNESS": "Set up this repository for your coding agent, once",
    "check": "Judge your change by the project's tests and rules",
    "inbox": "See what waits for your decision",
    "sessions": "See what agents did, and what was caught",
    "ui": "Review all of that in the browser",
    "recall QUESTION": "Find the code, rules and facts for a piece of work",
    "impact [PATH]": "See the callers and tests that a change reaches",
    "why PATH:LINE": "See the commits and prompts that shaped some code",
    "demo": "Watch a broken turn being caught",
}

_TOPICS = {
    "Knowledge": (
        "remember rules rule stale confirm forget citations sync import export share knowledge "
        "ontology cypher"
    ),
    "Tasks": "task boot run state message handoff job note goal hypothesis artifact",
    "Execution": "policy mirror vm approvals capability secret agent llm setup",
    "Upkeep": "init status doctor project audit schema store daemon logs serve mcp token",
}

#: The groups whose help is in parts. A verb that is not listed goes under "Commands".
_SECTIONS = {
    "task": {
        "Every day": "create next start complete list show why",
        "Commands": "",
        "For the operator": "review approve send-back override",
        "Inner steps, which start and complete take for you": (
            "route dispatch guard run plan eval verify-context verify-lifecycle verify-effects "
            "postflight"
        ),
    }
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
    "knowledge": "Read what is known. Its verbs also work alone, as in `kk claims`.",
    "llm": "Connect language models and route between them.",
    "message": "Messages between agents.",
    "message contract": "The JSON Schemas that messages must fit.",
    "mirror": "Work on copies of files, and bring back a checked patch.",
    "note": "Daily notes, which the next session starts with.",
    "ontology": "Change what is known. Its verbs also work alone, as in `kk claim set`.",
    "ontology aspect": "The headings under which an entity's claims stand.",
    "ontology assertion": "Who said what: evidence, not truth.",
    "ontology claim": "Facts and rules, version by version.",
    "ontology entity": "The things that claims are about.",
    "ontology link": "Typed links between entities.",
    "ontology proposal": "Changes that wait for review.",
    "policy": "The rules for work, in .kk/policy.yaml.",
    "project": "The project as a whole.",
    "rule": "Set and end rules by hand.",
    "run": "One attempt at a task.",
    "secret": "Secrets lent to commands for a while.",
    "state": "State that the agents of a run share.",
    "store": "Back up, restore, rebuild or convert the store.",
    "task": "Work that is done only when the kernel has seen its checks pass.",
    "token": "Who may use the project over HTTP.",
    "vm": "The virtual machine that commands run in.",
}


def front_page(words: list[str]) -> str:
    lines = [
        "Usage: kk COMMAND [OPTIONS]",
        "",
        "It judges your agents' changes, and keeps what they know true.",
        "",
    ]
    lines += [f"  kk {usage:<17}{what}" for usage, what in _START.items()]
    topics = {name: [w for w in held.split() if w in words] for name, held in _TOPICS.items()}
    placed = {*(usage.split()[0] for usage in _START), *" ".join(_TOPICS.values()).split()}
    topics["Upkeep"] += [word for word in words if word not in placed]
    lines.append("")
    for name, held in topics.items():
        label = f"  {name:<11}"
        lines += textwrap.wrap(
            ", ".join(held), 79, initial_indent=label, subsequent_indent=" " * 13
        )
    lines += ["", "Commands take --help and --json. Also: kk --version, kk --install-completion."]
    return "\n".join(lines)


def sections(group: str, verbs: list[str]) -> dict[str, list[str]]:
    """A group's verbs under the titles that its help gives them."""
    found = {title: held.split() for title, held in _SECTIONS.get(group, {}).items()}
    found["Commands"] = [verb for verb in verbs if not any(verb in held for held in found.values())]
    return found
