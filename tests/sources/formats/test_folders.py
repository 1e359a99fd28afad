from knowledge_kernel.sources.formats.folders import content_files


def found(root, files, start=""):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return [
        str(path.relative_to(root))
        for path in content_files(root / start, leave_out=lambda _: False)
    ]


def test_ignore_files_act_as_in_git(tmp_path):
    files = {
        ".git/info/exclude": "scratch.md",
        ".gitignore": "*.tmp.md\n!\n/top.md\nbuild/\n",
        "docs/.gitignore": "!keep.tmp.md",
        "docs/.kkignore": "private.md",
    }
    names = ["a.tmp.md", "keep.tmp.md", "top.md", "build/b.md", "scratch.md", "private.md", ".x/y"]
    files |= {f"docs/{name}": "" for name in names}
    assert found(tmp_path, files, "docs") == ["docs/keep.tmp.md", "docs/top.md"]


def test_an_ignored_folder_is_read_when_it_is_named(tmp_path):
    files = {".git/HEAD": "", ".gitignore": "private/", "private/a.md": ""}
    assert found(tmp_path, files, "private") == ["private/a.md"]


def test_links_lead_nowhere(tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/loop").symlink_to(tmp_path)
    (tmp_path / "notes/outside.md").symlink_to(tmp_path / "secret")
    assert found(tmp_path, {"secret": "", "notes/a.md": ""}, "notes") == ["notes/a.md"]
