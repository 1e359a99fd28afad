"""What one session teaches reaches the model in the next."""

from .mock_model import Call

WORDS = "No, we never use unittest.mock here"


def test_a_correction_and_a_working_command_come_back_in_a_later_session(agent, shop, model, root):
    (root / "Makefile").write_text("lint:\n\ttrue\n")
    (root / "run_tests.sh").write_text("exit 0\n")
    commands = agent.shell("make test"), agent.shell("sh run_tests.sh")
    order = "Never use floats in this project"
    ending = Call("complete_task", {"result": {"response": "Seen."}})
    model.play(order, [ending if agent.name == "gemini" else "Seen."])
    agent.run(root, WORDS, *commands, *agent.delegate(order), "Understood.")
    assert [correction.text for correction in shop.approvals.list().corrections] == [WORDS]
    assert "`sh run_tests.sh`" in shop.recall("How do I run the tests?").answer[0]

    write = agent.write(root / "shop/test_total.py", "from unittest import mock\n")
    heard = agent.run(root, "Carry on", write, agent.shell("make test"), "Written.")
    assert [WORDS in request for request in heard[:2]] == [False, True]
    assert ["`sh run_tests.sh` worked" in request for request in heard[1:3]] == [False, True]
