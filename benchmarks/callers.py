"""Callers, against the language's own resolver.

    python benchmarks/callers.py FOLDER TRUTH.json --family go --server gopls
    python benchmarks/callers.py FOLDER TRUTH.json

With a server, functions outside the tests are drawn at random, three in five among those that share
their name with another. The server is asked for the definition at each place where such a name
stands before a bracket, and its answers are saved. Without one, the saved answers are scored.
Only places that the server resolves count. Precision and recall are averaged over the functions.
"""

import argparse
import json
import random
import re
import shlex
import subprocess
import tomllib
from collections import Counter
from pathlib import Path
from statistics import fmean
from urllib.parse import unquote

from harness import print_table

from knowledge_kernel.codegraph.code import Code, last_part
from knowledge_kernel.codegraph.file_kinds import is_test
from knowledge_kernel.codegraph.symbols.languages import family_of, language_of
from knowledge_kernel.workspace.checkout import Checkout

SHARING, ALONE, MOST_SITES = 120, 80, 400
# A comment, or the start of a method in an object literal.
NO_CALL = re.compile(r"\s*(?://|\*|# |(?:async )?\w+\([^()]*\)(?:: [^=]+)? \{\}?,?$)")


def options(root, family):
    if family != "rust":
        return {"disableAutomaticTypingAcquisition": True, "tsserver": {"useSyntaxServer": "never"}}
    # Without its dependencies Cargo works out no features, so each is turned on by its name.
    manifests = [tomllib.loads(file.read_text()) for file in root.rglob("Cargo.toml")]
    cfgs = sorted({f"feature={name}" for each in manifests for name in each.get("features", ())})
    cargo = {"noDeps": True, "cfgs": cfgs, "buildScripts": {"enable": False}}
    off = {"enable": False}
    return {"cargo": cargo, "procMacro": off, "cachePriming": off, "checkOnSave": False}


class Server:
    """As much of the Language Server Protocol as asking for definitions needs."""

    def __init__(self, command, root, family):
        pipe, self.root, self.asked = subprocess.PIPE, root, 0
        self.process = subprocess.Popen(shlex.split(command), cwd=root, stdin=pipe, stdout=pipe)
        self.ask(
            "initialize",
            processId=None,
            rootUri=root.as_uri(),
            workspaceFolders=[{"uri": root.as_uri(), "name": root.name}],
            capabilities={"experimental": {"serverStatusNotification": True}},
            initializationOptions=options(root, family),
        )
        self.send(method="initialized", params={})
        while family == "rust" and not self.receive().get("params", {}).get("quiescent"):
            pass

    def send(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def receive(self):
        headers = b"".join(iter(self.process.stdout.readline, b"\r\n"))
        message = json.loads(
            self.process.stdout.read(int(re.search(rb"Length: (\d+)", headers)[1]))
        )
        if "method" in message and "id" in message:
            self.send(id=message["id"], result=None)
        return message

    def ask(self, method, **params):
        self.asked += 1
        self.send(id=self.asked, method=method, params=params)
        while "method" in (message := self.receive()) or message["id"] != self.asked:
            pass
        return message.get("result")

    def definitions(self, path, text, places):
        document = {"uri": (self.root / path).as_uri()}
        language = {"tsx": "typescriptreact"}.get(language_of(path), language_of(path))
        opened = {**document, "languageId": language, "version": 1, "text": text}
        if language != "rust":
            self.send(method="textDocument/didOpen", params={"textDocument": opened})
        for line, column in places:
            position = {"line": line - 1, "character": column}
            found = self.ask("textDocument/definition", textDocument=document, position=position)
            yield [
                (
                    unquote(each["uri"]).removeprefix(f"file://{self.root}/"),
                    each["range"]["start"]["line"] + 1,
                )
                for each in found or ()
            ]
        if language not in ("rust", "typescript"):
            self.send(method="textDocument/didClose", params={"textDocument": document})


def sites(name, texts):
    call = re.compile(rf"(?<![\w$#]){re.escape(name)}(?:(?:::)?<[^()]*>)?\(")
    return [
        (path, number, len(line[: found.start()].encode("utf-16-le")) // 2, name)
        for path, text in texts.items()
        if name in text
        for number, line in enumerate(text.split("\n"), 1)
        if name in line and not NO_CALL.match(line)
        for found in call.finditer(line)
    ]


def find_truth(code, family, command):
    root, paths = code.checkout.root, [p for p in code.own_sources if family_of(p) == family]
    texts = {path: (root / path).read_text(errors="replace") for path in paths}
    symbols = [(p, s) for p, outline in code.outlines(paths).items() for s in outline.symbols]
    functions = sorted({(p, s.name) for p, s in symbols if s.kind in ("function", "method")})
    count = Counter(last_part(name) for _, name in functions)
    random.Random(0).shuffle(functions)
    drawn, places = {True: [], False: []}, {}
    for path, symbol in functions:
        name = last_part(symbol)
        some, wanted = drawn[count[name] > 1], SHARING if count[name] > 1 else ALONE
        special = name.startswith("__") or name == "constructor" or symbol.startswith("test")
        if len(some) < wanted and not (special or is_test(path)):
            found = places.get(name) or sites(name, texts)
            if count[name] < len(found) <= MOST_SITES:
                places[name] = found
                some.append((path, symbol))
    at = {(p, s.line, last_part(s.name)): s.name for p, s in symbols}
    server, answers = Server(command, root, family), []
    for path in paths:
        asked = [s for each in places.values() for s in each if s[0] == path]
        asked = [s for s in asked if (path, s[1], s[3]) not in at]
        found = server.definitions(path, texts[path], [s[1:3] for s in asked]) if asked else ()
        for (_, line, _, name), targets in zip(asked, found, strict=True):
            if targets and [(path, line)] != targets:
                answers.append((name, path, line, [(p, at.get((p, n, name))) for p, n in targets]))
    server.process.kill()
    return {"functions": drawn[True] + drawn[False], "shared": drawn[True], "answers": answers}


def score(code, truth, show):
    rows = {"Certain": ([], []), "With the possible": ([], []), "Every call of the name": ([], [])}
    called = []
    for path, symbol in truth["functions"]:
        answers = [each for each in truth["answers"] if each[0] == last_part(symbol)]
        resolved = {(file, line) for _, file, line, _ in answers}
        right = {(file, line) for _, file, line, targets in answers if [path, symbol] in targets}
        found = [r for r in code.references.to(path, symbol) if r.kind == "calls"]
        certain = {(r.path, r.line) for r in found if r.certain} & resolved
        possible = {(r.path, r.line) for r in found} & resolved
        called += [[path, symbol] in truth["shared"]] if right else []
        for (precision, recall), said in zip(
            rows.values(), (certain, possible, resolved), strict=True
        ):
            precision += [len(said & right) / len(said)] if said else []
            recall += [len(said & right) / len(right)] if right else []
        faults = {
            "wrong": certain - right,
            "only possible": right & possible - certain,
            "missed": right - possible,
        }
        for label, places in faults.items() if show else ():
            for file, line in sorted(places)[:1]:
                text = (code.checkout.root / file).read_text().split("\n")[line - 1].strip()
                print(f"{label} {len(places)}/{len(right)} {symbol} {file}:{line} {text[:90]}")
    print(f"{len(called)} functions have callers, and {sum(called)} of them share their name.")
    table = [[name, fmean(precision), fmean(recall)] for name, (precision, recall) in rows.items()]
    print_table(["Callers", "Precision", "Recall"], table)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("truth", type=Path)
    parser.add_argument("--family", choices=["python", "javascript", "go", "rust"])
    parser.add_argument("--server", help="The command that starts a language server.")
    parser.add_argument(
        "--show", action="store_true", help="Print one fault of each kind for each function."
    )
    asked = parser.parse_args()
    code = Code(Checkout(asked.folder.resolve()))
    if asked.server:
        asked.truth.write_text(json.dumps(find_truth(code, asked.family, asked.server)))
    else:
        score(code, json.loads(asked.truth.read_text()), asked.show)


if __name__ == "__main__":
    main()
