"""How many false citations are reported, how many true ones, and what syncing documents costs.

    python benchmarks/citations.py check FOLDER [--part tuning] [--verbose]
    python benchmarks/citations.py sync FOLDER [--no-embeddings]

For ``check``, the folder holds the public documents that ``ORIGINS`` names. Each sentence of
citations.txt is checked twice by ``kk check``: as it is true, and with a figure, a quotation or a
place falsified. A model wrote and labelled each part before the checker was run on it.

For ``sync``, the folder holds any documents. The floor is the time in which the libraries alone
turn them into text. A sync does not wait for the embedding that goes on behind it, so only with
``--no-embeddings`` is its CPU time that of the work which it waits for.
"""

import argparse
import io
import json
import logging
import re
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil
from harness import fresh_project, hardware, print_table, run_kk

UNSTRUCTURED = "github.com/Unstructured-IO/unstructured at 3e5482b, example-docs:"
VEGA = "github.com/vega/vega-datasets at cad8557, data"
ORIGINS = {
    "history.pdf": "Debian 12, debian-history: project-history.en.pdf",
    "lego.pdf": "Debian 12, r-cran-coin: LegoCondInf.pdf",
    "timedep.pdf": "Debian 12, r-cran-survival: timedep.pdf",
    "rpart.pdf": "Debian 12, r-cran-rpart: longintro.pdf",
    "deaths.xlsx": "Debian 12, r-cran-readxl: deaths.xlsx",
    "layout.pdf": f"{UNSTRUCTURED} layout-parser-paper-fast.pdf",
    "handbook.docx": f"{UNSTRUCTURED} handbook-872p.docx",
    "galaxy.html": f"{UNSTRUCTURED} example-10k.html",
    "segments.xlsx": f"{UNSTRUCTURED} 2023-half-year-analyses-by-segment.xlsx",
    "iowa-electricity.csv": VEGA,
    "disasters.csv": VEGA,
    "gapminder-health-income.csv": VEGA,
    "population_engineers_hurricanes.csv": VEGA,
    "la-riots.csv": VEGA,
}
FORMS = re.compile(r"<<(.*?)\|(.*?)>>")


def sentences():
    part = None
    for line in Path(__file__).with_suffix(".txt").read_text().splitlines():
        if heading := re.fullmatch(r"\[(.*)\]", line):
            part = heading[1]
        elif part and FORMS.search(line):
            yield part, line


def check(folder, wanted, verbose):
    cases = {}
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        for name, origin in ORIGINS.items():
            if not (folder / name).exists():
                sys.exit(f"{folder} lacks {name}, which comes from {origin}.")
            shutil.copy(folder / name, root)
        entries = (f"@misc{{{re.split('[-.]', n)[0]}, file = {{{n}}}}}\n" for n in ORIGINS)
        (root / "references.bib").write_text("".join(entries))
        for number, (part, line) in enumerate(sentences()):
            for form, label in enumerate(("true", "false") if wanted in (None, part) else (), 1):
                text = FORMS.sub(rf"\{form}", line).replace(" ^^ ", "\n\n[^1]: ")
                name = f"{number:03}-{label}.{'tex' if chr(92) in line else 'md'}"
                (root / name).write_text(text)
                cases[name] = part, label, text
        command = [sys.executable, "-m", "knowledge_kernel.cli", "check", "--json"]
        done = subprocess.run(command, cwd=root, capture_output=True, check=True)
    found = {each["path"]: each for each in json.loads(done.stdout)["citations"]}
    counts = {}
    for name, (part, label, text) in cases.items():
        citation = found.get(name, {"verdict": "not_checkable", "reason": "It was not noticed."})
        counts.setdefault((part, label), Counter())[citation["verdict"]] += 1
        if verbose and citation["verdict"] != {"true": "supported", "false": "not_found"}[label]:
            print(label, text, citation["reason"], citation.get("passage"), sep="\n    ")
    verdicts = ("not_found", "supported", "not_checkable")
    print_table(
        ["Part", "Label", "Citations", "Not found", "Supported", "Not checkable"],
        [[*key, count.total(), *(count[v] for v in verdicts)] for key, count in counts.items()],
    )


def convert(file):
    """What the libraries alone do for the file."""
    import anydoc
    import bs4
    import markdownify
    import pptx
    import pypdf
    import python_calamine

    data = io.BytesIO(file.read_bytes())
    match file.suffix:
        case ".pdf":
            return [page.extract_text() for page in pypdf.PdfReader(data).pages]
        case ".html" | ".htm":
            return markdownify.MarkdownConverter().convert_soup(bs4.BeautifulSoup(data, "lxml"))
        case ".pptx":
            shapes = (shape for slide in pptx.Presentation(data).slides for shape in slide.shapes)
            return [shape.text_frame.text for shape in shapes if shape.has_text_frame]
        case ".xlsx" | ".xls" | ".ods":
            book = python_calamine.CalamineWorkbook.from_filelike(data)
            return [
                book.get_sheet_by_name(name, load_merged_cells=False).to_python()
                for name in book.sheet_names
            ]
        case _:
            return anydoc.to_markdown(file)


def sync(folder, embeds):
    files = sorted(file for file in folder.rglob("*") if file.is_file())
    with fresh_project() as (root, kk):
        if not embeds:
            with (root / ".kk/config.toml").open("a") as config:
                config.write('\n[recall]\nembedder = "none"\n')
            run_kk(root, "daemon", "stop")
        kk.status()
        daemon = psutil.Process(run_kk(root, "daemon", "status")["pid"])
        shutil.copytree(folder, root / "sources")
        started, used = time.perf_counter(), sum(daemon.cpu_times()[:2])
        synced = kk.sync()
        ours = time.perf_counter() - started, sum(daemon.cpu_times()[:2]) - used
    logging.disable()
    warnings.simplefilter("ignore")
    started, used = time.perf_counter(), time.process_time()
    for file in files:
        with suppress(Exception):
            convert(file)
    floor = time.perf_counter() - started, time.process_time() - used
    print(dict(Counter(file.suffix for file in files)), hardware())
    print(f"{synced.documents} documents, {len(synced.problems)} problems")
    print_table(
        ["Seconds", "Libraries alone", "kk sync", "Ratio"],
        [[clock, a, b, b / a] for clock, a, b in zip(("Wall", "CPU"), floor, ours, strict=True)],
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("measure", choices=["check", "sync"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--part", choices=["tuning", "second", "held out"])
    parser.add_argument("--verbose", action="store_true", help="Print each wrong verdict.")
    parser.add_argument("--no-embeddings", action="store_true")
    options = parser.parse_args()
    if options.measure == "check":
        check(options.folder, options.part, options.verbose)
    else:
        sync(options.folder, not options.no_embeddings)
