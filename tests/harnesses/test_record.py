"""What the hooks and the transcript each see of a turn becomes one record."""


def test_a_turn_is_on_record_once_with_its_commands_and_its_change(agent, shop, root):
    steps = agent.shell("sh check.sh"), agent.write(root / "notes.txt", "A cent is missing.\n")
    agent.run(root, "Note what is wrong", *steps, agent.shell("true"), "It is noted there now.")
    [session] = shop.sessions().sessions
    [turn] = shop.sessions(session.id).sessions[0].turns
    assert (session.actor, turn.prompt) == (agent.name, "Note what is wrong")
    assert turn.changed == ["notes.txt"] and "+A cent is missing." in turn.details.diff
    assert [(c.line, c.outcome) for c in turn.details.commands] == [
        ("sh check.sh", "failed"),
        ("true", "passed"),
    ]
    assert "Total is wrong" in turn.details.commands[0].output
    assert turn.details.answer == "It is noted there now." and session.tokens_told > 0
    said = shop.cypher("MATCH (:Turn)-[:SAID]->(m:Memory) RETURN m.speaker ORDER BY m.line").rows
    assert said == [["user"], ["assistant"]]
