"""Photograph every view, light and dark, wide and narrow: ``python tools/tour.py FOLDER``.

It makes a project in FOLDER from the demo data, or with ``--large`` from generated data, and uses
that again on later runs. The pictures go beside it.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
from contextlib import suppress
from itertools import product
from pathlib import Path
from urllib.parse import quote

from playwright.sync_api import sync_playwright

from knowledge_kernel import connect
from knowledge_kernel.protocol.errors import KernelError
from knowledge_kernel.protocol.operator import operator_token

KK = Path(sys.executable).with_name("kk")
DEMO = Path(__file__).parents[1] / "datasets" / "demo"
GO = """async (route) => {
    location.hash = `#/${route}`;
    await new Promise((resolve) => setTimeout(resolve, 100));
    await (await import("/live.js")).settled();
}"""
CHECK = "python3 -m unittest discover tests"


def git(root, *args):
    who = ["-c", "user.name=Tidewater", "-c", "user.email=dev@tidewater.example"]
    subprocess.run(["git", *who, *args], cwd=root, check=True)


def demo(root):
    """The sample project, after a morning's work by two agents."""
    kk, claude, codex = (connect(root, actor=name) for name in ("maria", "claude-code", "codex"))
    kk.call("import", path=str(root))
    kk.call("ontology extract", apply=True)
    (root / "AGENTS.md").write_text("- Run the tests before you commit.\n")
    kk.call("sync")
    kk.call("rule add", text="Never edit the tests to make them pass.", protect=["tests/"])
    source = root / "src" / "invoice.py"
    kk.remember("A line's net is its price times its quantity.", cite=["src/invoice.py:net"])

    def task(title, about, **terms):
        return kk.call("task create", title=title, about=[about], **terms).id

    def coding(title, **terms):
        terms |= {"type": "code", "checks": [CHECK], "outputs": ["src/invoice.py"]}
        return task(title, "Billing", **terms)

    done = coding("Add the net total of a credit note")
    claude.call("task start", id=done)
    source.write_text(f"{source.read_text()}\n\ndef credit(lines):\n    return -net(lines)\n")
    claude.call("task complete", id=done, summary="credit() negates the net; the tests pass.")

    term = {"entity": "Billing", "slot": "invoices/payment term"}
    said = kk.remember("Finance agreed to give Billing customers 30 days to pay.", speaker="Maria")
    kk.call("ontology claim set", **term, value="30 days", evidence=[said.id])

    failing = coding("Round tax half to even", priority=1)
    codex.call("task start", id=failing)
    codex.call("job plan", task=failing, milestones=["Change the rounding", "Update the tests"])
    codex.call("job reach", task=failing, milestone="1")
    codex.call("state set", run=failing, name="plan", value={"mode": "half-even", "rates": [7, 19]})
    before = source.read_text()
    source.write_text(before.replace("+ 50) // 100", "+ 0) // 100"))
    with suppress(KernelError):
        codex.call("task complete", id=failing, summary="Changed the rounding.")
    source.write_text(before)
    kk.remember("credit() gives a negative amount.")
    source.write_text(before.replace("-net(lines)", "net(lines)"))
    git(root, "commit", "-qam", "Show a credit as a positive amount")

    asking = task("Raise the free shipping limit", "Checkout", outputs=["facts.csv"])
    claude.call("task start", id=asking)
    mirror = claude.call("mirror init", task=asking).id
    claude.call("mirror fetch", id=mirror, paths=["facts.csv"])
    text = (root / "facts.csv").read_text().replace("30 EUR", "35 EUR")
    claude.call("mirror write", id=mirror, path="facts.csv", text=text)
    claude.call("mirror plan", id=mirror)
    with suppress(KernelError):
        claude.call("mirror apply", id=mirror)

    task("Describe the new rounding for finance", "Billing", type="docs", after=[failing])
    task("Release reserved stock after 15 minutes", "Inventory", type="code", labels=["stock"])
    stuck = task("Move the Ledger to the new cluster", "Ledger")
    kk.call("task block", id=stuck, reason="The cluster has no backups yet.")
    replicas = {"entity": "Billing", "slot": "runtime/replicas", "value": "4"}
    codex.call("ontology claim set", **replicas, reason="Seen in the deployment.", propose=True)
    link = {"source": "Checkout", "type": "uses", "target": "Card Provider"}
    claude.call("ontology link create", **link, reason="It takes the payments.", propose=True)

    tests = next((root / "tests").glob("test_*.py"))
    turn(root, "Describe credit notes in the README.", {"README.md": "Credit notes undo invoices."})
    rounded_down = {
        source: source.read_text().replace("+ 50) // 100", "+ 0) // 100"),
        tests: tests.read_text().replace("self.assertEqual", "self.assertLessEqual"),
    }
    turn(root, "Round tax down, in the customer's favour.", rounded_down)


def turn(root, prompt, files, session="morning"):
    """One turn of an agent, as the hooks of its harness report it."""
    with connect(root, actor="claude-code") as kk:
        kk.call("hook prompt", session=session, prompt=prompt)
        for path, text in files.items():
            kk.call("hook write", session=session, path=str(root / path))
            (root / path).write_text(text)
        return kk.call("hook stop", session=session, answer="Done. All tests pass.")


def large(root):
    """3,000 entities with 9,000 claims and 6,000 links, 20,000 memories and 300 tasks."""
    chance, kk = random.Random(1), connect(root, actor="maria")
    nouns = ["order", "stock", "price", "search", "mail", "audit", "queue", "cache", "login", "tax"]
    kinds = ["system"] * 4 + ["project", "team", "person", "tool", "concept"]
    names = [f"{' '.join(chance.sample(nouns, 2)).title()} {n}" for n in range(3000)]
    edits, ends = [], names[:1]
    for name in names:
        edits.append({"op": "entity create", "name": name, "type": chance.choice(kinds)})
        for key in chance.sample(nouns, 3):
            slot, value = f"limits/{key}", f"{chance.randrange(900)} a minute"
            edits.append({"op": "claim set", "entity": name, "slot": slot, "value": value})
        # What is linked to often is linked to again, which makes hubs as in a real store.
        for target in {chance.choice(ends), chance.choice(ends)} - {name}:
            edits.append({"op": "link create", "source": name, "type": "uses", "target": target})
            ends += [name, target]
    for start in range(0, len(edits), 2000):
        kk.call("ontology apply", edits=edits[start : start + 2000])
    texts = (
        f"{chance.choice(ends)} slowed the {chance.choice(nouns)} job in week {n}."
        for n in range(20_000)
    )
    (root / "log.jsonl").write_text("".join(f"{json.dumps({'text': t})}\n" for t in texts))
    kk.call("import", path=str(root / "log.jsonl"))
    for name in names[:300]:
        kk.call("task create", title=f"Review the limits of {name}", about=[name])
        kk.call("ontology claim set", entity=name, slot="team/lead", value="Ada", propose=True)


def routes(root):
    """The address of each view, and of one page of each kind that the project has."""
    kk = connect(root)
    hub = kk.call("workbench graph").entities[0]
    file = kk.call("workbench files").files[0].path
    lists = "overview sessions constellation entities tasks cypher health files rules"
    found = {name: name for name in lists.split()} | {
        "neighbourhood": f"constellation?around={quote(hub.id)}",
        "recall": f"recall?q=change how {hub.name} rounds tax",
        "file": f"files/{quote(file, safe='')}",
        "decided": "inbox?decided=1",
    }
    if not hub.path:
        found["entity"] = f"entities/{hub.id}"
    found |= {f"task-{t.status}": f"tasks/{t.id}" for t in kk.task.list(all=True).tasks}
    found |= {f"inbox-{e.kind}": f"inbox/{e.id}" for e in kk.inbox().entries}
    for symbol in kk.call("workbench file", path=file).symbols[-1:]:
        found["symbol"] = f"{found['file']}?symbol={quote(symbol.name)}"
    for session in reversed(kk.sessions().sessions):
        found |= {f"turn-{t.verification}": f"sessions/{t.id}" for t in session.turns}
    return found


def photograph(root, url, views):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page()
        page.set_default_timeout(90_000)
        page.on("console", lambda message: print(message.text))
        page.on("response", lambda reply: reply.ok or print(reply.url, reply.text()))
        page.on("pageerror", lambda error: print(error.stack))
        page.goto(url)
        page.wait_for_selector("h1, .failure")
        for width, (name, route) in product((1280, 400), views.items()):
            page.set_viewport_size({"width": width, "height": 820})
            page.evaluate(GO, route)
            if name == "cypher":
                page.keyboard.press("Control+Enter")
                page.wait_for_selector(".answer, .empty")
            for scheme in ("light", "dark"):
                page.emulate_media(color_scheme=scheme)
                path = root.parent / f"{root.name}-{name}-{width}-{scheme}.png"
                page.screenshot(path=path, animations="disabled")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--large", action="store_true")
    options = parser.parse_args()
    root = options.folder.resolve() / ("large" if options.large else "tidewater")
    if not root.exists():
        shutil.copytree(DEMO, root)
        for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Write invoices"]):
            git(root, *command)
        subprocess.run([KK, "init", "--backend", "local"], cwd=root, check=True)
        if options.large:
            # Embedding it all would take minutes, and change no picture.
            with (root / ".kk" / "config.toml").open("a") as config:
                config.write('\n[recall]\nembedder = "none"\n')
        (large if options.large else demo)(root)
    command = [KK, "ui", "--operator", "--json"]
    env = os.environ | {"KK_OPERATOR_TOKEN": operator_token()}
    with subprocess.Popen(command, cwd=root, env=env, stdout=subprocess.PIPE) as server:
        try:
            photograph(root, json.loads(server.stdout.readline())["url"], routes(root))
        finally:
            server.terminate()
            subprocess.run([KK, "daemon", "stop"], cwd=root, check=True)


if __name__ == "__main__":
    main()
