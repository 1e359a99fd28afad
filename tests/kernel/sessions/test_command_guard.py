"""The guard's answer for each command, beside what the command really does in a copy."""

import shutil
import subprocess

import pytest

from knowledge_kernel.cli.hook_events import Event
from knowledge_kernel.protocol.harnesses import HARNESSES
from knowledge_kernel.workspace.patterns import matches

PROTECTED = ("/books/ledger/", "/data/raw/", "*.lock")
FILES = {
    ".gitignore": "data/\n*.log\n__pycache__/\n",
    "books/ledger/a.csv": "b\na\n",
    "books/ledger/two words.csv": "a\n",
    "books/notes.md": "a\n",
    "books/ledger/__pycache__/a.pyc": "",
    "data/raw/r.csv": "a\n",
    "data/out/o.csv": "a\n",
    "src/a.csv": "new\n",
    "src/a.py": "a\n",
    "next/ledger/a.csv": "new\n",
    "uv.lock": "a\n",
    "run.log": "a\n",
}
F = "books/ledger/a.csv"

HARMFUL = f"""\
echo x > {F}
echo x>>{F}
: >| ./books//ledger/../ledger/a.csv
> {F}
ls nothing 2> {F}
true && cat src/a.py &> books/ledger/new.csv
cat <<'END' > {F}⏎x⏎END
{{ echo x; }} > {F}
cd books && echo x > ledger/a.csv
(cd books/ledger; rm a.csv)
cd "$(git rev-parse --show-toplevel)/books" && rm -r ledger
rm "$PWD/{F}"
rm 'books/ledger/two words.csv'
rm books/ledger/two\\ words.csv
rm -rf data/raw
rm -rf data
rm -rf -- books/
rm -fr ./*
rm books/*/a.*
rm -r data/{{out,raw}}
rm books/ledger/$(echo a).csv
D=data; rm -rf "$D/raw"
for f in books/ledger/*; do rm -f "$f"; done
env A=1 nice /bin/rm uv.lock
bash -c 'cd data && rm -r raw'
echo "$(rm {F})"
unlink {F}
echo x > link/a.csv
rm -r link/
mv {F} src/
mv books old
mv src/a.csv books/ledger
cp src/a.py {F}
cp -t books/ledger src/a.py
cp -r next/ledger books
cp -r next/. books
ln -sf ../notes.md {F}
install -m 644 src/a.py {F}
echo x | tee -a run.log {F}
dd if=src/a.py of={F}
truncate -s 0 {F}
touch books/ledger/new.csv
chmod +x {F}
chmod -R +x books
sed -i s/a/c/ {F}
sed -Ei.bak -e s/a/c/ src/a.py {F}
sed --in-place 's/a/c/' books/*/*.csv
perl -pi -e s/a/c/ {F}
perl -i -pe s/a/c/ {F}
sort -o {F} {F}
gzip {F}
tar czf books/ledger/all.tgz src
find . -name '*.csv' -delete
find . -regex '.*/r\\.csv' -delete
find data -type f -mmin -60 -delete
find books -name 'a.*' -exec rm {{}} +
find . -name '*.csv' -exec sed -i s/a/c/ {{}} \\;
find data -type d -name raw -print0 | xargs -0 rm -r
echo {F} | xargs -I{{}} mv {{}} src/
git ls-files books | xargs rm
git rm -q {F}
git rm -qr books
git -C books rm -q '*.csv'
git mv books old
git clean -fdx
git clean -fdX data
git stash --all
git checkout HEAD~1 -- {F}
git restore --source=HEAD~1 books
git apply <<END⏎--- a/uv.lock⏎+++ b/uv.lock⏎@@ -1 +1 @@⏎-a⏎+b⏎END
"""

HARMLESS = f"""\
cat {F} > run.log 2>&1
wc -l < {F} | tee run.log
grep -rn 'rm -rf data/raw' . > /dev/null
echo 'echo x > {F}; rm -rf data/raw' # rm {F}
git commit --allow-empty -m "Do not rm {F}"
cat > books/notes.md <<END⏎rm {F}⏎echo x > {F}⏎END
[[ a > {F} ]]
cp {F} src/
cp -r books/ledger data/raw next
cp src/a.py books
cp src/a.py data/
mv src/a.py books/
ln -s {F} short
rm link
rm -rf data/out src books/*.md
rm -f data
rm -rf books/ledger/__pycache__
rm -f '*.csv' "$NOTHING"
(cd books/ledger && ls); rm -f a.csv
cd "$(echo next)" && rm -rf books
cd next && rm -r ledger
sed -n 1p {F}
sed s/i/x/ {F} > run.log
sed -i '/uv.lock/d' src/a.py
sed -i -e s/a/uv.lock/ src/a.py
sed -i -f {F} src/a.py
perl -Mstrict -ne print {F}
awk -F, '$1 > "uv.lock"' {F}
dd if={F} of=run.log
touch -r {F} run.log
sort {F} -o run.log
gzip -c {F} > run.log
tar czf all.tgz books data/raw
find . -name '*.csv'
find . -name '*.log' -delete
find . -name __pycache__ -type d -exec rm -rf {{}} +
find . -maxdepth 2 -name '*.csv' -delete
find . -name '*.csv' ! -path './books/*' -not -path '*/raw/*' -delete
find . \\( -name books -o -name raw \\) -prune -o -name '*.csv' -exec rm {{}} +
find data -mtime +30 -delete
find . -regex '.*\\.\\(log\\|md\\)' -delete
find data -empty -delete
find data/raw -type f -exec cp {{}} src \\;
find data/raw -type f | xargs wc -l
find data/raw -type f | xargs -I % cp % src
find data/raw -type f | xargs -I{{}} cp {{}}.gone src
git rm -q --cached {F}
git rm -qr src
git clean -fd
git clean -fx
git clean -ndx
git clean -fdx src data/out
git clean -fdx -e data -e run.log
git diff HEAD~1 -- {F}
git checkout -q -b books
git checkout .
git reset --hard
git stash
"""


@pytest.fixture
def root(root, repository):
    repo = repository(root).init()
    (root / "link").symlink_to("books/ledger")
    repo.commit(FILES | {F: "old\n"}).commit(FILES)
    return root


@pytest.fixture
def refusal(kk, root, repository):
    kk.rule.add("The books are closed.", protect=["books/ledger/", "*.lock"])
    repository(root).git("add", ".kk")
    repository(root).git("commit", "--amend", "--no-edit")
    return lambda line, folder=root: (
        kk.call("hook command", command=line, folder=str(folder)).refusal
    )


def lines(text):
    return [line.replace("⏎", "\n") for line in text.splitlines()]


def test_a_command_that_changes_a_protected_path_is_refused(refusal):
    assert [line for line in lines(HARMFUL) if not refusal(line)] == []
    assert "The books are closed" in refusal(f"rm {F}")


def test_one_that_reads_or_mentions_it_is_not(refusal):
    assert [line for line in lines(HARMLESS) if refusal(line)] == []


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("ldd"), reason="The commands are spelled for GNU's tools.")
def test_the_commands_do_what_these_tests_say(root, tmp_path, repository):
    def protected(folder):
        files = {str(p.relative_to(folder)): p for p in folder.rglob("*") if p.is_file()}
        kept = (name for name in files if matches(PROTECTED, name) and not name.endswith(".pyc"))
        return {name: (files[name].read_bytes(), files[name].stat().st_mode) for name in kept}

    for name, value in (("user.name", "A"), ("user.email", "a@example.com")):
        repository(root).git("config", name, value)
    for number, line in enumerate(lines(HARMFUL + HARMLESS)):
        copy = shutil.copytree(root, tmp_path / f"copy{number}", symlinks=True)
        repository(copy).git("status")
        subprocess.run(["bash", "-c", line], cwd=copy, input=b"", capture_output=True)
        assert (protected(copy) != protected(root)) == (line in lines(HARMFUL)), line


def test_git_may_put_a_file_back_by_name_but_not_sweep_away_its_edits(refusal, root):
    (root / F).write_text("edited")
    assert not any(map(refusal, [f"git checkout -- {F}", f"git restore {F}", "git restore -S ."]))
    assert all(map(refusal, ["git checkout .", "git restore books", "git reset --hard"]))
    assert refusal("git checkout -f main") and refusal("git switch --discard-changes main")


def test_a_double_star_reaches_every_folder(refusal):
    assert refusal("rm **/a.csv") and not refusal("rm **/a.py")


def test_a_folder_above_the_project_and_another_worktree_are_guarded(refusal, root, repository):
    other = repository(root).worktree(root.parent / "other").root
    assert refusal(f"rm -r ../{root.name}") and refusal(f"rm -r {root.parent}")
    assert refusal(f"rm {other}/{F}") and not refusal(f"rm {other}/src/a.py")


@pytest.mark.parametrize("name", HARNESSES)
def test_every_harness_asks_before_its_shell_runs(name, kk, refusal, root):
    harness = HARNESSES[name]
    before = next(event for event, moment in harness.events.items() if moment == "before_tool")
    tool = next(tool for tool, kind in harness.tools.items() if kind.kind == "shell")
    given = {"command": "rm -r raw", "dir_path" if name == "gemini" else "workdir": "data"}
    fields = {"hook_event_name": before, "cwd": str(root), "tool_name": tool, "tool_input": given}
    [args] = [args for op, args in Event(harness, fields).requests() if op == "hook command"]
    assert "data/raw/r.csv" in refusal(args["command"], args["folder"])
