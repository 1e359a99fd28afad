"""Reading a shell command that an agent is about to run. The hook's own process loads this."""

from ...workspace.shell import SimpleCommand, commands

#: A test checks that it holds every operation that is marked as the operator's.
OPERATOR_COMMANDS = (
    "agent idle dismiss",
    "approvals approve",
    "approvals deny",
    "approvals grant",
    "message contract remove",
    "policy apply",
    "secret lease",
    "store allow",
    "store join",
    "store leave",
    "store merge",
    "store restore",
    "task approve",
    "task override",
    "task send-back",
    "token create",
    "token revoke",
    "vm build",
    "vm import",
    "vm remove",
    "vm use",
)
_TAKING_COMMANDS = ("task start", "task next", "task run", "run retry", "handoff take")
_KK_MODULE = "knowledge_kernel.cli"


def refusal_of(line: str) -> str | None:
    """Why an agent may not run this, if it plainly does an operator's act or takes their token.

    It stops a mistake, not a disguise. The daemon asks for the operator's proof in any case.
    """
    for command in commands(line):
        if any(
            word.endswith("/operator.token") for word in command.words + command.assignments
        ) or any(word.startswith("KK_OPERATOR_TOKEN=") for word in command.assignments):
            return "The operator's token is not for agents. Ask your user to run the command."
        if act := _operator_act(_kk_arguments(command)):
            return f"`kk {act}` is for the operator. Ask your user to run it at a terminal."
    return None


def takes_task(line: str) -> bool:
    """Whether the command line runs a ``kk`` command that starts a run."""
    return any(" ".join(_kk_arguments(each)[:2]) in _TAKING_COMMANDS for each in commands(line))


def _kk_arguments(command: SimpleCommand) -> list[str]:
    """The arguments that the command gives to ``kk``. Another program gives it none."""
    if command.program.startswith("python") and _KK_MODULE in command.words:
        return list(command.words[command.words.index(_KK_MODULE) + 1 :])
    return list(command.words[1:]) if command.program == "kk" else []


def _operator_act(arguments: list[str]) -> str | None:
    if "--help" in arguments:
        return None
    if arguments[:1] == ["forget"] and "--erase" in arguments:
        return "forget --erase"
    if arguments[:1] == ["share"] and "--accept" in arguments:
        return "share --accept"
    said = f"{' '.join(arguments)} "
    return next((act for act in OPERATOR_COMMANDS if said.startswith(f"{act} ")), None)
