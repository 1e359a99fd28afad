"""How much of the labelled evidence recall finds.

    python benchmarks/quality.py [FOLDER] [--baselines] [--ablation] [--deep] [--mem0 PYTHON]

FOLDER holds NAME.memories.jsonl and NAME.questions.jsonl for each corpus, and may hold
NAME.claims.jsonl and NAME.links.jsonl; datasets/questions, the default, shows the form. Each corpus
gets a fresh store, which is filled and asked through the public client alone.
"""

import argparse
import math
import sys
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path
from statistics import mean

import baselines
from harness import ask_mem0, fresh_project, hardware, print_table, read_lines

DEFAULT = "Knowledge Kernel"
SIGNALS = "keywords literal embeddings words graph context reply source speaker date time"
SIGNALS += " substance recency names"


def measures(found, evidence):
    """Recall@5, recall@10 and nDCG@10."""
    hits = [ref in evidence and ref not in found[:rank] for rank, ref in enumerate(found[:10])]
    gain = sum(hit / math.log2(rank + 2) for rank, hit in enumerate(hits))
    best = sum(1 / math.log2(rank + 2) for rank in range(min(len(evidence), 10)))
    return sum(hits[:5]) / len(evidence), sum(hits) / len(evidence), gain / best


class Corpus:
    def __init__(self, memories):
        def part(name):
            path = memories.with_name(memories.name.replace(".memories.", f".{name}."))
            return read_lines(path) if path.exists() else []

        self.file = memories.resolve()
        self.memories, self.questions = part("memories"), part("questions")
        self.claims, self.links = part("claims"), part("links")
        latest = {(claim["entity"], claim["slot"]): claim["ref"] for claim in self.claims}
        self.superseded = {claim["ref"] for claim in self.claims} - set(latest.values())

    def load(self, kk):
        """Fill a store, and return the ref of each claim by its id."""
        refs = {}
        for claim in self.claims:
            given = (claim["entity"], claim["slot"], claim["value"])
            refs[kk.ontology.claim.set(*given, kind=claim["kind"]).id] = claim["ref"]
        for link in self.links:
            kk.ontology.link.create(link["from"], link["type"], link["to"])
        kk.call("import", path=str(self.file))
        return refs

    def flat(self):
        """Every text by its ref, for the methods that know only texts."""
        said = {
            memory["ref"]: ": ".join(filter(None, (memory.get("speaker"), memory["text"])))
            for memory in self.memories
        }
        return said | {c["ref"]: f"{c['entity']} {c['slot']}: {c['value']}" for c in self.claims}


class Scores:
    """One method's results."""

    def __init__(self):
        self.by_category = defaultdict(list)
        self.counts = Counter()

    def add(self, corpus, question, found, rules=()):
        if evidence := set(question["evidence"]):
            for category in ("all", str(question["category"])):
                self.by_category[category].append(measures(found, evidence))
            self.counts["answerable"] += 1
            self.counts["answerable, yet nothing returned"] += not found
        elif not question.get("constraints"):
            self.counts["unanswerable"] += 1
            self.counts["unanswerable, and nothing returned"] += not found
        binding = set(question.get("constraints", ()))
        self.counts["binding constraints"] += len(binding)
        self.counts["binding constraints surfaced"] += len(binding & {*rules, *found})
        self.counts["superseded values offered"] += len(corpus.superseded & {*rules, *found})

    def mean(self, category, measure):
        return mean(row[measure] for row in self.by_category[category])


def evaluate(corpus, variants, plain, scores):
    with fresh_project() as (_, kk):
        refs = corpus.load(kk)
        for name, options in variants.items():
            for question in corpus.questions:
                reply = kk.recall(question["question"], limit=10, **options)
                if reply.notices:
                    sys.exit(f"Recall is not at full strength: {reply.notices}")
                found = [refs.get(hit.id, hit.ref) for hit in reply.results]
                scores[name].add(corpus, question, found, [refs[c.id] for c in reply.constraints])
    texts = corpus.flat()
    for name, method in plain.items():
        rankings = method(list(texts.values()), [q["question"] for q in corpus.questions])
        refs = list(texts)
        for question, places in zip(corpus.questions, rankings, strict=True):
            scores[name].add(corpus, question, [refs[place] for place in places])


def report(scores):
    categories = sorted(scores[DEFAULT].by_category, key=lambda name: (name != "all", name))
    header = [f"{name} ({len(scores[DEFAULT].by_category[name])})" for name in categories]
    for measure, title in enumerate(("Recall@5", "Recall@10", "nDCG@10")):
        rows = [[name, *(s.mean(c, measure) for c in categories)] for name, s in scores.items()]
        print_table([title, *header], rows)
    counted = [
        name for name in scores[DEFAULT].counts if any(s.counts[name] for s in scores.values())
    ]
    print_table(
        ["Counts", *counted],
        [[name, *(s.counts[c] for c in counted)] for name, s in scores.items()],
    )


def mem0(python, texts, queries):
    return ask_mem0(python, texts, queries)["rankings"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    default = Path(__file__).parents[1] / "datasets" / "questions"
    parser.add_argument("folder", nargs="?", type=Path, default=default)
    parser.add_argument("--baselines", action="store_true", help="add BM25 and embeddings alone")
    parser.add_argument("--ablation", action="store_true", help="leave out each signal in turn")
    parser.add_argument("--deep", action="store_true", help="add recall with the cross-encoder")
    parser.add_argument("--mem0", metavar="PYTHON", help="the Python of an environment with mem0")
    args = parser.parse_args()
    if not (files := sorted(args.folder.glob("*.memories.jsonl"))):
        parser.error(f"{args.folder} has no *.memories.jsonl")

    variants = {DEFAULT: {}, "with --strict": {"strict": True}}
    if args.deep:
        variants["with --deep"] = {"deep": True}
    if args.ablation:
        variants |= {f"without {signal}": {"without": [signal]} for signal in SIGNALS.split()}
    plain = {}
    if args.baselines:
        plain |= {"BM25 alone": baselines.bm25, "Embeddings alone": baselines.embeddings}
    if args.mem0:
        plain["mem0"] = partial(mem0, args.mem0)
    scores = defaultdict(Scores)
    for file in files:
        print(file.name, file=sys.stderr)
        evaluate(Corpus(file), variants, plain, scores)
    print(hardware())
    report(scores)


if __name__ == "__main__":
    main()
