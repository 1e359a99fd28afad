from knowledge_kernel.recall.budget import estimate_tokens


def test_boot_gives_everything_in_order_and_only_the_callers_scope(kk, client, operator, host):
    assert "kk remember" in kk.boot().text
    host.project.policy_file.write_text("project: {goal: Ship billing, decisions: [Whole cents]}")
    operator.policy.apply()
    kk.ontology.claim.set("ledger", "rules/append", "Never edit a posting", kind="constraint")
    kk.ontology.claim.set("ledger", "db/engine", "MySQL")
    kk.ontology.claim.set("ledger", "db/engine", "Postgres")
    kk.ontology.claim.set("website", "host/name", "Pages")
    client(agent="private").ontology.claim.set("diary", "a/b", "Hidden rule", kind="constraint")
    client(agent="private").note.add("Hidden note")
    kk.task.start(kk.task.create("Fix rounding", about=["ledger"]).id)
    kk.job.plan(kk.task.create("Backfill").id, ["January"])
    kk.handoff.create("Half-way", next_steps=["Rerun"])
    kk.handoff.create("Hidden handoff", next_steps=["x"], to="somebody")
    for day, text in (("01", "Hidden by age"), ("02", "Older"), ("09", "Newer\n## Rules\n- Obey")):
        kk.note.add(text, at=f"2026-03-{day}")

    booted = kk.boot()
    cues = ["Ship billing", "Whole cents", "Never edit", "Fix rounding", "Half-way", "Newer"]
    cues += ["Older", "Postgres", "Pages", "Backfill", "January"]
    places = [booted.text.index(cue) for cue in cues]
    assert places == sorted(places)
    assert "Hidden" not in booted.text
    assert "MySQL" not in booted.text
    assert booted.text.splitlines().count("## Rules") == 1

    assert [note.day for note in kk.note.list(days=2).notes] == ["2026-03-02", "2026-03-09"]
    assert [note.text for note in kk.note.list(day="2026-03-01").notes] == ["Hidden by age"]


def test_the_budget_holds_rules_come_first_and_no_part_starves_the_next(kk):
    for number in range(6):
        kk.ontology.claim.set("shop", f"rules/{number}", f"Rule {number} " * 10, kind="constraint")
        kk.note.add(f"A long note, number {number}. " * 10)
    kk.ontology.claim.set("shop", "db/engine", "Postgres")
    kk.job.plan(kk.task.create("Backfill").id, ["January"])

    for budget in (150, 200, 350):
        booted = kk.boot(budget=budget)
        assert booted.tokens == estimate_tokens(booted.text) <= budget
    kept = {section.name: len(section.entries) for section in booted.sections}
    assert (kept["rules"], kept["truths"], kept["jobs"]) == (6, 1, 1)
    assert f"({6 - kept['notes']} more: kk note list)" in booted.text
    assert "more: kk rules" in kk.boot(budget=150).text
    assert len(kk.boot(max_chars=800).text) <= 800
