"""A folder of linked Markdown, to read in an editor, on a code host or in Obsidian."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import cast
from urllib.parse import quote

from ...store.records import EdgeKey, Handle, Row
from .snapshot import Snapshot

_SHOWN_ON_OTHER_PAGES = {"Entity", "Name", "Aspect", "Claim", "Source", "Memory", "Session"}
_MARKUP = re.compile(r"[\\`*\[\]<>|&]|(?<!\w)[_#]|_(?!\w)")
_NOT_IN_A_NAME = re.compile(r"[^\w .,()+&'-]+")
_NAME_BYTES = 150


def markdown_files(snapshot: Snapshot) -> Iterator[tuple[str, str]]:
    """A page for each entity, each source or session, and each further table, and an index."""
    return _Site(snapshot).pages()


class _Site:
    def __init__(self, snapshot: Snapshot) -> None:
        self._nodes, self._edges = snapshot.nodes, snapshot.edges
        self._from = defaultdict[tuple[Handle, str], list[EdgeKey]](list)
        self._to = defaultdict[tuple[Handle, str], list[EdgeKey]](list)
        for key in snapshot.edges:
            self._from[key.source, key.table].append(key)
            self._to[key.target, key.table].append(key)
        self._titles: dict[str, str] = {}
        self._taken: set[str] = set()
        self._shared_pages: dict[tuple[str, str], str] = {}
        self._page_of = {node: page for node in self._nodes if (page := self._place(node))}

    def pages(self) -> Iterator[tuple[str, str]]:
        members = defaultdict[str, list[Handle]](list)
        for node, page in self._page_of.items():
            members[page].append(node)
        for page, nodes in members.items():
            heading = [f"# {inline(self._titles[page])}"]
            if nodes[0].table == "Entity":
                blocks = [self._front_matter(nodes[0]), *heading, *self._entity(nodes[0])]
            elif nodes[0].table == "Memory":
                blocks = [*heading, *self._memories(nodes)]
            else:
                blocks = [*heading, *(block for node in nodes for block in self._record(node))]
            yield page, "\n\n".join(filter(None, blocks)) + "\n"
        yield "index.md", self._index()

    def _place(self, node: Handle) -> str | None:
        row = self._nodes[node]
        if node.table == "Entity":
            return self._new_page("entities", row["name"])
        if node.table == "Memory" and row.get("status") == "active":
            source = self._nodes.get(Handle("Source", row.get("source_id", "")), {})
            place = "memories", source.get("uri") or row.get("session") or "Remembered"
        elif node.table not in _SHOWN_ON_OTHER_PAGES:
            place = "records", node.table
        else:
            return None
        if place not in self._shared_pages:
            self._shared_pages[place] = self._new_page(*place)
        return self._shared_pages[place]

    def _new_page(self, folder: str, title: str) -> str:
        safe = _NOT_IN_A_NAME.sub("-", title.removesuffix(".md")).strip(" .-") or "unnamed"
        stem = safe.encode()[:_NAME_BYTES].decode(errors="ignore")
        page, count = f"{folder}/{stem}.md", 1
        while page.casefold() in self._taken:  # Many file systems ignore case.
            count += 1
            page = f"{folder}/{stem} ({count}).md"
        self._taken.add(page.casefold())
        self._titles[page] = title
        return page

    def _link(self, node: Handle) -> str:
        page = self._page_of.get(node)
        if page is None:
            return inline(node.id)
        label = node.id if page.startswith("records/") else self._titles[page]
        return f"[{inline(label)}](../{quote(page)})"

    def _active(self, keys: list[EdgeKey]) -> list[EdgeKey]:
        return [key for key in keys if self._edges[key].get("status") == "active"]

    def _front_matter(self, entity: Handle) -> str:
        row = self._nodes[entity]
        names = (self._nodes[key.target]["text"] for key in self._from[entity, "HAS_NAME"])
        fields = {"type": row.get("type"), "aliases": [n for n in names if n != row["name"]]}
        if row.get("status") != "active":
            fields["status"] = row.get("status")
        # JSON is a part of YAML, and needs no care over quotes.
        lines = [f"{k}: {json.dumps(v, ensure_ascii=False)}" for k, v in fields.items() if v]
        return "\n".join(["---", *lines, "---"])

    def _entity(self, entity: Handle) -> Iterator[str]:
        yield inline(self._nodes[entity].get("description", ""))
        rules: list[str] = []
        earlier: list[str] = []
        facts = defaultdict[str, list[str]](list)
        for aspect in (key.target for key in self._from[entity, "HAS_ASPECT"]):
            claims = [key.target for key in self._from[aspect, "HAS_CLAIM"]]
            for claim in sorted(claims, key=lambda c: _in_slot_order(self._nodes[c])):
                row = self._nodes[claim]
                said = inline(row["value"]) + self._evidence(claim)
                if row.get("status") != "current":
                    state = (
                        f"{row['status']} {inline(row.get('valid_to') or row.get('archived_at'))}"
                    )
                    earlier.append(f"- {inline(row['slot'])} was {said} ({state.strip()})")
                elif row["kind"] == "constraint":
                    rules.append(f"- {said}")
                else:
                    key = row["slot"].partition("/")[2].removeprefix("general/")
                    facts[self._nodes[aspect]["name"]].append(f"- {inline(key)}: {said}")
        links = [
            f"- {inline(self._edges[key]['type'])} {self._link(key.target)}"
            for key in self._active(self._from[entity, "LINK"])
        ] + [
            f"- {self._link(key.source)} {inline(self._edges[key]['type'])} this"
            for key in self._active(self._to[entity, "LINK"])
        ]
        mentioning = (key.source for key in self._to[entity, "MENTIONS"])
        mentions = sorted({f"- {self._link(node)}" for node in mentioning if node in self._page_of})
        sections = [("Rules", rules), *sorted(facts.items()), ("Links", links)]
        for heading, lines in [*sections, ("History", earlier), ("Mentioned in", mentions)]:
            if lines:
                yield f"## {inline(heading)}\n\n" + "\n".join(lines)

    def _evidence(self, claim: Handle) -> str:
        supports = (key.target for key in self._from[claim, "SUPPORTED_BY"])
        links = sorted({self._link(node) for node in supports if node in self._page_of})
        return f" (from {', '.join(links)})" if links else ""

    def _memories(self, nodes: list[Handle]) -> Iterator[str]:
        heading = None
        for node in sorted(nodes, key=lambda memory: _in_reading_order(self._nodes[memory])):
            row = self._nodes[node]
            if row.get("heading") not in (None, heading):
                heading = row["heading"]
                yield f"## {inline(heading)}"
            yield quoted(row.get("text", ""))
            details = [inline(row[column]) for column in ("speaker", "at", "ref") if column in row]
            about = [self._link(key.target) for key in self._from[node, "MENTIONS"]]
            yield " · ".join([inline(node.id), *details, *about])

    def _record(self, node: Handle) -> Iterator[str]:
        yield f"## {inline(node.id)}"
        lines: list[str] = []
        for column, value in self._nodes[node].items():
            entity = Handle("Entity", value if isinstance(value, str) else "")
            shown = self._link(entity) if entity in self._nodes else inline(value)
            if column != "id" or entity in self._nodes:
                lines.append(f"- {column}: {shown}")
        yield "\n".join(lines)

    def _index(self) -> str:
        blocks = ["# Knowledge Kernel export"]
        for folder in ("entities", "memories", "records"):
            pages = sorted(page for page in self._titles if page.startswith(f"{folder}/"))
            if links := [f"- [{inline(self._titles[page])}]({quote(page)})" for page in pages]:
                blocks += [f"## {folder.title()}", "\n".join(links)]
        return "\n\n".join(blocks) + "\n"


def _in_slot_order(claim: Row) -> tuple[str, int]:
    return claim["slot"], claim.get("version", 0)


def _in_reading_order(memory: Row) -> tuple[int, str]:
    return memory.get("line", 0), str(memory.get("at") or memory.get("recorded_at"))


def inline(value: object) -> str:
    """A value on one line, such that no part of it is read as Markdown or HTML."""
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M} UTC"
    if isinstance(value, tuple):
        value = ", ".join(cast("tuple[str, ...]", value))
    return _MARKUP.sub(r"\\\g<0>", " ".join(("" if value is None else str(value)).split()))


def quoted(text: str) -> str:
    """A memory keeps its own Markdown, unless that could load or run something when shown."""
    if "<" in text or "![" in text or "](" in text or "]:" in text:
        fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
        return f"{fence}\n{text}\n{fence}"
    return "\n".join(f"> {line}".rstrip() for line in text.splitlines())
