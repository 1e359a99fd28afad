"""Count the source files whose functions run during a prompt's hook, a recall and a completion.

    python benchmarks/files_run.py [--list]

Each request is served in this process, on a copy of the demo project that follows its repository,
and after one like it has warmed the caches. Importing a module does not count as running it.
"""

import inspect
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import knowledge_kernel
from knowledge_kernel.operations import Caller
from knowledge_kernel.protocol.project import Project

try:
    from knowledge_kernel.server.hosting import open_host as Host  # Release 0.2.0, for comparison.
except ImportError:
    from knowledge_kernel.operations import Host

SOURCE = Path(knowledge_kernel.__file__).parent
CHECK = f"{sys.executable} -B -m unittest discover -q tests"


def files_run(request):
    """The files with a function that is called during ``request()``, on threads it starts too."""
    names = set()

    def note(frame, event, argument):
        # The body of a module or of a class is not optimised, and "<" begins a comprehension.
        code = frame.f_code
        if code.co_flags & inspect.CO_OPTIMIZED and not code.co_name.startswith("<"):
            names.add(code.co_filename)

    threading.settrace(note)
    sys.settrace(note)
    try:
        request()
    finally:
        sys.settrace(None)
        threading.settrace(None)
    paths = (Path(name) for name in list(names) if name != __file__)
    own = (path.relative_to(SOURCE) for path in paths if path.is_relative_to(SOURCE))
    return sorted(path for path in own if path.parts[0] != ".venv")


def demo_repository(root):
    shutil.copytree(SOURCE / "datasets/demo", root)
    (root / "AGENTS.md").write_text("- Keep money as whole cents.\n")
    for line in ("init -q", "add .", "-c user.name=Demo -c user.email= commit -qm Begin"):
        subprocess.run(["git", *line.split()], cwd=root, check=True)
    (root / ".kk").mkdir()


def measure(root):
    host = Host(Project(root))

    def call(op, **args):
        return host.perform(op, args, Caller(cwd=root))

    def prompt(text):
        return lambda: call("hook prompt", harness="claude-code", session="one", prompt=text)

    def completion(title):
        task = call("task create", title=title, checks=[CHECK])["id"]
        call("task start", id=task)
        with (root / "src/invoice.py").open("a") as file:
            file.write(f"# {title}\n")
        return lambda: call("task complete", id=task, summary="Done.")

    requests = {
        "A prompt's hook": prompt,
        "A recall": lambda text: lambda: call("recall", query=text),
        "A completion": completion,
    }
    try:
        call("init", backend="local")
        call("sync")
        call("remember", text="Half a cent of tax rounds up.", cite=["src/invoice.py:tax"])
        for name, request in requests.items():
            request("Add a discount to invoices")()
            yield name, files_run(request("The tax is a cent too high on large orders"))
    finally:
        host.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for name in ("CONFIG", "DATA", "STATE"):
            os.environ[f"KK_{name}_HOME"] = f"{folder}/{name.lower()}"
        demo_repository(root := Path(folder, "project").resolve())
        for name, files in measure(root):
            lines = sum(len((SOURCE / file).read_text().splitlines()) for file in files)
            print(f"{name}: {len(files)} files, of {lines:,} lines")
            if "--list" in sys.argv:
                print(*(f"  {file}" for file in files), sep="\n")
