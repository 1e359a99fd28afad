"""Which files recall names, by replaying repositories' history.

    python benchmarks/files.py FOLDER@SNAPSHOT..LAST ...

Each repository is synced as it stood at SNAPSHOT, and is asked the message of each later commit.
The answer is the files that the commit changed.
"""

import argparse
from contextlib import contextmanager
from statistics import fmean

from baselines import bm25
from harness import fresh_project, hardware, print_table
from replay import check_out, git, parse_span, questions


@contextmanager
def synced(repository, snapshot):
    """A client of a clone at the snapshot. Files are found without the model, so it stays off."""

    def prepare(root):
        check_out(repository, snapshot, root)

    with fresh_project(prepare=prepare) as (root, kk):
        with (root / ".kk/config.toml").open("a") as config:
            config.write('\n[recall]\nembedder = "none"\n')
        kk.sync()
        yield root, kk


def by_bm25(root, asked):
    """Over the whole text of every tracked file that is text."""
    files = [root / path for path in git(root, "ls-files", "-z").split("\0")]
    contents = {file: file.read_bytes() for file in files if file.is_file()}
    texts = {
        file.relative_to(root).as_posix(): content.decode(errors="replace")
        for file, content in contents.items()
        if b"\0" not in content
    }
    paths = list(texts)
    ranked = bm25(list(texts.values()), [question.text for question in asked])
    return [[paths[place] for place in places] for places in ranked]


def by_recall(kk, asked):
    replies = (kk.recall(question.text, limit=10) for question in asked)
    return [[file.path for file in reply.files] for reply in replies]


def share_found(asked, answers, first=10):
    pairs = zip(asked, answers, strict=True)
    return fmean(len(q.answer.intersection(found[:first])) / len(q.answer) for q, found in pairs)


def measure(span):
    asked = questions(*span)
    with synced(*span[:2]) as (root, kk):
        answers = by_recall(kk, asked)
        return {
            "Questions": len(asked),
            "Answered with no files": answers.count([]),
            "BM25 over whole files": share_found(asked, by_bm25(root, asked)),
            "`kk recall`": share_found(asked, answers),
            "`kk recall`, first five": share_found(asked, answers, first=5),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("spans", nargs="+", type=parse_span, metavar="FOLDER@SNAPSHOT..LAST")
    args = parser.parse_args()
    columns = [measure(span) for span in args.spans]
    rows = []
    for name in columns[0]:
        values = [column[name] for column in columns]
        rows.append([name, *values, sum(values) if type(values[0]) is int else fmean(values)])
    print(hardware())
    print_table(["File recall@10", *(span[0].name for span in args.spans), "All"], rows)


if __name__ == "__main__":
    main()
