"""A scripted model behind the real wire protocol, and a project with one bug."""

import pytest
from scripted_model import Raw, ScriptedServer

BUGGY = "add() {\n  echo $(($1 - $2))\n}\n"
TEST = '. ./calc.sh\n[ "$(add 2 3)" = 5 ] || { echo "2 + 3 gave $(add 2 3)"; exit 1; }\n'


class Model:
    """Says its lines in order. A callable is called first, and a bare action is wrapped."""

    def __init__(self):
        self.lines, self.requests = [], []
        self.server = ScriptedServer(self._answer)
        self.url = self.server.url

    def say(self, *lines):
        self.lines += lines

    def connect(self, kk, name="scripted", **options):
        return kk.llm.add("compatible", "scripted", name=name, url=self.url, **options).model

    def prompt(self, index=-1):
        return "\n".join(message["content"] for message in self.requests[index]["messages"])

    def _answer(self, request):
        self.requests.append(request)
        line = self.lines.pop(0) if self.lines else Raw(500, "The script has ended.")
        line = line() if callable(line) else line
        return {"action": line} if isinstance(line, dict) and "type" in line else line


@pytest.fixture
def root(root, engine):
    (root / ".kk").mkdir()
    settings = 'backend = "local"\n[agent]\nbackoff_seconds = 0\n[recall]\nembedder = "none"\n'
    (root / ".kk" / "config.toml").write_text(f'engine = "{engine}"\n{settings}')
    return root


@pytest.fixture
def model():
    model = Model()
    with model.server:
        yield model


@pytest.fixture
def other():
    model = Model()
    with model.server:
        yield model


class Bug:
    check = "sh tests/test_calc.sh"
    read = {"type": "read", "path": "calc.sh"}
    edit = {"type": "edit", "path": "calc.sh", "old": "$1 - $2", "new": "$1 + $2"}
    finish = {"type": "finish", "summary": "Added instead of subtracting."}
    fix = (read, edit, finish)

    def __init__(self, root):
        self.file = root / "calc.sh"
        (root / "tests").mkdir()
        (root / "tests" / "test_calc.sh").write_text(TEST)
        self.plant()

    def plant(self):
        self.file.write_text(BUGGY)

    @property
    def untouched(self):
        return self.file.read_text() == BUGGY

    @property
    def fixed(self):
        return self.file.read_text() == BUGGY.replace("-", "+")

    def run(self, kk, instruction="Make add add", **options):
        return kk.agent.run(instruction, **{"checks": [self.check], **options})


@pytest.fixture
def bug(root):
    return Bug(root)
