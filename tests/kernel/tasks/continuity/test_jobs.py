from knowledge_kernel.kernel.model.leases import find_run


def test_milestones_are_reached_in_order_or_by_name(kk, refused):
    task = kk.task.create("Move the database").id
    kk.job.plan(task, ["Dump", "Load"])
    kk.job.plan(task, ["Load", "Cut over"])
    refused("not_started", kk.job.reach, task)
    kk.task.start(task)
    kk.job.reach(task)
    milestones = kk.job.reach(task, "3").milestones
    assert [(one.title, one.status) for one in milestones] == [
        ("Dump", "reached"),
        ("Load", "open"),
        ("Cut over", "reached"),
    ]
    refused("not_found", kk.job.reach, task, "Celebrate")
    assert [job.id for job in kk.job.list().jobs] == [task]
    kk.task.complete(task, summary="Moved")
    assert kk.job.list().jobs == []
    refused("invalid_state", kk.job.plan, task, ["More"])


def test_a_lapsed_lease_returns_the_task_with_its_last_checkpoint(kk, client, host, refused):
    task = kk.task.start(kk.task.create("Reindex").id).id
    data = {"done": list(range(5000))}
    kk.job.checkpoint(task, "Shard 1 done")
    kk.job.checkpoint(task, "Shard 2 done", next_steps=["Start shard 3"], data=data)
    with host.context("test").write() as draft:
        run = find_run(draft, task)
        draft.put(run.but(lease_until=run.started_at))
    refused("lease_expired", kk.job.checkpoint, task, "Shard 3 done")
    assert f"## Jobs to resume\n- {task} (ready)" in kk.boot().text

    successor = client(actor="successor")
    briefing = successor.task.next()
    assert briefing.id == task
    assert "Shard 2 done" in briefing.text
    assert "Start shard 3" in briefing.text

    assert kk.call("job checkpoint held", summary="Compacting").task_ids == []
    assert successor.call("job checkpoint held", summary="Compacting").task_ids == [task]
    job = successor.job.show(task)
    assert (job.checkpoint.data, job.checkpoint.next_steps) == (data, ["Start shard 3"])
    assert [one.summary for one in job.earlier] == ["Shard 1 done", "Shard 2 done"]
