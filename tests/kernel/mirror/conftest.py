import pytest

CALC = "def add(a, b):\n    return a - b\n"


@pytest.fixture
def project(root):
    (root / "src").mkdir()
    (root / "src" / "calc.py").write_text(CALC)
    (root / "notes.md").write_text("one\ntwo\n")
    (root / "check.sh").write_text("grep -q 'a + b' src/calc.py\n")
    return root


@pytest.fixture
def files(root):
    """Everything in the project but the kernel's own folder, with modes and contents."""

    def listing():
        return {
            str(path.relative_to(root)): (
                path.lstat().st_mode,
                path.is_file() and path.read_bytes(),
            )
            for path in root.rglob("*")
            if ".kk" not in path.parts
        }

    return listing


@pytest.fixture
def mirror(kk, project):
    """The id of a mirror that holds the whole project."""
    id = kk.mirror.init().id
    kk.mirror.fetch(id, ["."])
    return id


@pytest.fixture
def sh(kk):
    return lambda mirror, line, **options: kk.mirror.exec(mirror, ["sh", "-c", line], **options)


@pytest.fixture
def fix(kk):
    """Mends the project's one bug in a mirror."""
    return lambda mirror: kk.mirror.write(mirror, "src/calc.py", CALC.replace("-", "+"))
