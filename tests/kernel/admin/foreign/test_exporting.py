import re

from markdown_it import MarkdownIt


def test_work_is_written_as_linked_pages_in_which_text_stays_text(kk, root, refused):
    done = kk.task.create("<script>x</script> [a](b)", outputs=["out.txt"], checks=["true"]).id
    waiting = kk.task.create("Follow up", after=[done]).id
    kk.task.start(done)
    (root / "out.txt").write_text("result")
    kk.task.complete(done, summary="Wrote the result")
    kk.task.start(waiting)
    kk.job.plan(waiting, ["Read"])
    kk.job.checkpoint(waiting, "Opened it")
    handoff = kk.handoff.create("Half read", task=waiting, next_steps=["Read on"]).id

    exported = kk.project.export()
    assert (exported.tasks, exported.receipts, exported.handoffs) == (2, 1, 1)
    folder = root / "kk-work"
    pages = {page: MarkdownIt().render(page.read_text()) for page in folder.rglob("*.md")}
    links = {
        (page.parent / link).resolve()
        for page, html in pages.items()
        for link in re.findall('href="([^"]+)"', html)
    }
    assert links == pages.keys() - {folder / "index.md"}
    assert "<script>" not in "".join(pages.values())
    (receipt,) = (page.read_text() for page in folder.glob("receipts/*.md"))
    assert all(part in receipt for part in ("verified", "Wrote the result", "out.txt", "pass"))
    assert "1. Read on" in (folder / f"handoffs/{handoff}.md").read_text()
    assert "- [ ] Read" in (folder / f"tasks/{waiting}.md").read_text()

    assert kk.project.export() == exported
    refused("path_in_use", kk.project.export, ".")
