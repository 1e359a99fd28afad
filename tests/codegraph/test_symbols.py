import json
import subprocess
import sys

import pytest

from knowledge_kernel.codegraph.symbols import WHOLE_FILE, fingerprints, outline, parsing

SAMPLES = {
    "a.py": (
        "import os.path as p\nfrom . import b\nfrom .c import d, e\nLIMIT = 3\n"
        "class Cart:\n    @property\n    def total(self):\n        def inner(): ...\n"
        "        return 41\nif p:\n    async def pay(): ...\nos.sep = 1\n",
        "LIMIT:variable Cart:class Cart.total:method pay:function",
        "os.path .b .c.d .c.e",
    ),
    "a.js": (
        "import x from './x'\nconst y = require('y')\nexport * from './z'\n"
        "export class Cart { total() { return 41 } }\nexport const pay = () => 1\n"
        "Cart.prototype.add = function () {}\nmodule.exports = { ship() {}, size: 1 }\n",
        "Cart:class Cart.total:method pay:function Cart.add:function ship:function",
        "./x y ./z",
    ),
    "a.ts": (
        "import type { X } from './x'\nexport interface Priced { price(): number }\n"
        "type Id = string\nexport class Cart<T> { add = () => 1\n total(): number { return 41 } }",
        "Priced:class Priced.price:method Id:type Cart:class Cart.add:method Cart.total:method",
        "./x",
    ),
    "a.tsx": ("const Cart = { total: () => <b>41</b> }", "Cart:variable Cart.total:function", ""),
    "a.go": (
        'package a\nimport (\n"fmt"\nh "net/http"\n)\nconst Limit = 3\ntype Cart[T any] struct{}\n'
        "func (c *Cart[T]) total() int { return 41 }\nfunc Pay() {}\n",
        "Limit:variable Cart:type Cart.total:method Pay:function",
        "fmt net/http",
    ),
    "a.rs": (
        "use crate::a::{self, b::C as D};\nmod e;\nstruct Cart<T>(T);\n"
        "impl<T> Sum for Cart<T> { #[inline] fn total(&self) -> u8 { 41 } }\n"
        "cfg_unix! { pub fn pay() {} }\nmod tests { fn adds() {} }\n",
        "Cart:type Cart.total:method pay:function tests:module tests.adds:function",
        "crate::a crate::a::b::C self::e",
    ),
    "A.java": (
        "package a;\nimport b.C;\nimport static d.E.*;\n"
        "class Cart { static final int LIMIT = 3; int total() { return 41; } enum Size { BIG } }",
        "Cart:class Cart.LIMIT:variable Cart.total:method Cart.Size:class Cart.Size.BIG:variable",
        "b.C d.E",
    ),
    "a.c": (
        '#include <stdio.h>\n#include "b/c.h"\n#define LIMIT 3\ntypedef struct { int n; } cart;\n'
        "struct other *held;\n#ifdef X\nstatic int *total(void) { return 41; }\n#endif\n",
        "LIMIT:macro cart:type held:variable total:function",
        "stdio.h b/c.h",
    ),
    "a.cpp": (
        '#include "a.h"\nnamespace shop {\nclass Cart { void add(); };\n'
        "template <class T> int &Cart<T>::total() { return 41; }\n}\n",
        "Cart:class Cart.add:method Cart.total:method",
        "a.h",
    ),
    "A.cs": (
        "using System.IO;\nnamespace Shop;\n"
        "class Cart { const int Limit = 3; int Size { get; } int total() => 41; }",
        "Cart:class Cart.Limit:variable Cart.Size:variable Cart.total:method",
        "System.IO",
    ),
    "a.rb": (
        "require 'json'\nrequire_relative 'b'\nclass Cart\n  LIMIT = 3\n  def total; 41; end\n"
        "  def self.empty?; end\n  private def add; end\nend\n",
        "Cart:class Cart.LIMIT:variable Cart.total:method Cart.empty?:method Cart.add:method",
        "json ./b",
    ),
    "a.php": (
        "<?php\nnamespace Shop;\nuse A\\B;\nuse C\\{D, E as F};\nrequire 'g.php';\n"
        "class Cart { const LIMIT = 3; function total() { return 41; } }\nfunction pay() {}\n",
        "Cart:class Cart.LIMIT:variable Cart.total:method pay:function",
        "A\\B C\\D C\\E g.php",
    ),
}


@pytest.mark.parametrize("path", SAMPLES)
def test_symbols_and_imports_are_read(path):
    text, symbols, imports = SAMPLES[path]
    found = outline(path, text.encode())
    assert [f"{each.name}:{each.kind}" for each in found.symbols] == symbols.split()
    assert list(found.imports) == imports.split()


@pytest.mark.parametrize("path", SAMPLES)
def test_an_edit_changes_the_symbol_and_what_holds_it_and_no_neighbour(path):
    text = SAMPLES[path][0]
    before = fingerprints(path, text.encode())
    after = fingerprints(path, text.replace("41", "42").encode())
    changed = {name for name in before if before[name] != after[name]}
    assert changed - {"Cart"} in ({WHOLE_FILE, "Cart.total"}, {WHOLE_FILE, "total"})


@pytest.mark.parametrize(
    ("encoding", "line_end"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")]
)
@pytest.mark.parametrize("path", SAMPLES)
def test_a_file_saved_on_another_system_reads_the_same(path, encoding, line_end):
    text = SAMPLES[path][0]
    saved = text.replace("\n", line_end).encode(encoding)
    assert outline(path, saved) == outline(path, text.encode())
    assert fingerprints(path, saved) == fingerprints(path, text.encode())


def test_a_symbol_runs_from_its_name_to_its_last_line():
    found = outline("a.py", SAMPLES["a.py"][0].encode())
    assert found.symbols[2] == ("Cart.total", "method", 7, 9, "def total(self)")


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("a.py", "def f(a,b): return a,b", "def f(\n  a,\n  b,\n):\n  # Why.\n  return (a, b)\n"),
        ("a.py", "x = u'it\\'s ' 'so'; y = 0XFF", 'x = (\n  "it\'s so"\n)\ny = 0xff'),
        ("a.py", 'def f():\n  """ A\n  b """', 'def f():\n    """A\n    b"""'),
        ("a.py", "class A():\n def f(): 1\n def g(): 2", "class A:\n def g(): 2\n def f(): 1"),
        ("a.py", "import b\nfrom a import y, x", "from a import (x, y)\nimport b"),
        ("a.py", "x: list[int] | None = 1", "x: (\n  list[int]\n  | None\n) = 1"),
        ("a.ts", "const f = x => g('a')", 'const f = (x) =>\n  g(\n"a",\n);'),
        ("a.ts", "type A = 1 | 2", "type A =\n  | 1\n  | 2;"),
        ("a.rs", "fn f() { g(|x| x + 1) }", "/// Why.\nfn f() {\n g(|x| {\n x + 1\n })\n}"),
        ("a.json", '{"a":[1,2],"b":3}', '{\n  "b": 3,\n  "a": [1, 2]\n}'),
        ("a.yml", "a:\n  b: 'c'", '# Why.\na:\n    b: "c"\n'),
        ("a.md", "One two\nthree", "One\ntwo three\n"),
    ],
)
def test_reformatting_is_no_change(path, before, after):
    assert fingerprints(path, before.encode()) == fingerprints(path, after.encode())


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("a.py", "def f():\n if a:\n  b()\n c()", "def f():\n if a:\n  b()\n  c()"),
        ("a.py", "f = (a + b) * c", "f = a + b * c"),
        ("a.py", "f = (a,)", "f = (a)"),
        ("a.py", "f = g", "f = g()"),
        ("a.py", "f = 'a b'", "f = 'a  b'"),
        ("a.py", "f = 'a'", "f = a"),
        ("a.py", "f = '{a}'", "f = f'{a}'"),
        ("a.py", "f = '\\n'", "f = r'\\n'"),
        ("a.py", "def f(): ...", "@cache\ndef f(): ..."),
        ("a.rs", "fn f() {}", "#[cfg(unix)]\nfn f() {}"),
        ("a.rs", "fn f() { vec![0; 3] }", "fn f() { vec![0, 3] }"),
        ("a.js", "const f = `a ${b}`", "const f = `c ${b}`"),
        ("a.go", 'package a\nconst f = "a"', 'package a\nconst f = "b"'),
    ],
)
def test_a_small_change_of_meaning_is_a_change(path, before, after):
    assert fingerprints(path, before.encode())["f"] != fingerprints(path, after.encode())["f"]


IOTA = "package a\nconst (\n%s\n)\n"
BRANCHES = "if debug:\n    %s\nelse:\n    %s\n"


@pytest.mark.parametrize(
    ("path", "name", "before", "after"),
    [
        ("a.go", "B", IOTA % "A = iota\nB", IOTA % "A = iota\nNew\nB"),
        ("a.go", "B", IOTA % "A = iota\nB", IOTA % "A = 1 << iota\nB"),
        ("a.go", "B", IOTA % "B = iota", IOTA % "_ = iota\nB = iota"),
        ("A.java", "E.B", "enum E { A, B }", "enum E { A, New, B }"),
        ("a.py", "E.B", "class E(Enum):\n B = auto()", "class E(Enum):\n A = auto()\n B = auto()"),
        ("a.py", "HOSTS", "HOSTS = []\nHOSTS += ['a']", "HOSTS = []\nHOSTS += ['b']"),
        ("a.py", "HOSTS", "HOSTS = []", "HOSTS = []\nfor x in y:\n    HOSTS.append(x)"),
        (
            "a.py",
            "HOSTS",
            "HOSTS = {}\nif a:\n HOSTS['a'] = 1",
            "HOSTS = {}\nif b:\n HOSTS['a'] = 1",
        ),
        ("a.py", "A.x", "class A:\n x = 1\n x += 1", "class A:\n x = 1\n x += 2"),
        ("a.js", "hosts", "const hosts = []\nhosts.push(1)", "const hosts = []\nhosts.push(2)"),
        ("a.rb", "HOSTS", "HOSTS = []\nHOSTS << 1", "HOSTS = []\nHOSTS << 2"),
        ("a.go", "X", "package a\nvar X int\nfunc init() { X = 1 }", "package a\nvar X int"),
        ("a.py", "X", BRANCHES % ("X = 1", "X = 2"), BRANCHES % ("X = 2", "X = 1")),
        ("a.py", "X", BRANCHES % ("X = 1", "Y = 2"), BRANCHES % ("Y = 2", "X = 1")),
        (
            "a.py",
            "f",
            BRANCHES % ("def f(): 1", "def f(): 2"),
            BRANCHES % ("def f(): 2", "def f(): 1"),
        ),
        ("a.py", "X", "if a:\n X = 1", "if not a:\n X = 1"),
        ("a.py", "f", "def f(): 1\ndef f(): 2", "def f(): 2\ndef f(): 1"),
        ("a.c", "X", "#ifdef A\n#define X 1\n#endif", "#ifndef A\n#define X 1\n#endif"),
        (
            "a.c",
            "X",
            "#if A\n#define X 1\n#else\n#define X 2\n#endif",
            "#if A\n#define X 2\n#else\n#define X 1\n#endif",
        ),
        ("a.rs", "f", "cfg_unix! { fn f() {} }", "cfg_windows! { fn f() {} }"),
        ("a.rs", "A.f", "impl Read for A { fn f() {} }", "impl Write for A { fn f() {} }"),
        ("a.rs", "m.f", "mod m { fn f() {} }", "#[cfg(test)]\nmod m { fn f() {} }"),
        ("a.rs", "f", "fn f() { m!(a, -b) }", "fn f() { m!(a - b) }"),
        ("a.rb", "SQL", "SQL = <<~E\n  a\nE\n", "SQL = <<~E\n  b\nE\n"),
        (
            "a.rb",
            "A.SQL",
            "class A\n SQL = <<~E.strip\n  a\n E\nend",
            "class A\n SQL = <<~E.strip\n  b\n E\nend",
        ),
        ("a.rb", "f", "def f\n <<~E\n  a\n E\nend", "def f\n <<~E\n  b\n E\nend"),
        ("a.rb", "X", "X = 'a\\n'", 'X = "a\\n"'),
        (
            "a.php",
            "f",
            "<?php function f() { return <<<E\na\nE;\n}",
            "<?php function f() { return <<<E\nb\nE;\n}",
        ),
        ("a.py", "f", 'f = f"{x:.2f}"', 'f = f"{x:.3f}"'),
        ("A.cs", "A.f", 'class A { string f = $"{x:N2}"; }', 'class A { string f = $"{x:N3}"; }'),
        (
            "a.rb",
            "A.f",
            "class A\n def f; end\n private\nend",
            "class A\n private\n def f; end\nend",
        ),
        ("a.rb", "A.f", "class A\n def f; end\nend", "class A\n def f; end\n private :f\nend"),
        ("a.rb", "A.f", "class A\n def f; end\nend", "class A\n private def f; end\nend"),
        (
            "a.cpp",
            "A.f",
            "class A { public: void f(); private: };",
            "class A { public: private: void f(); };",
        ),
        ("a.cpp", "A", "class A {\n Q_OBJECT\n int a; };", "class A {\n Q_GADGET\n int a; };"),
        ("a.ts", "x", "export const x = 1", "const x = 1"),
        (
            "a.go",
            "f",
            "//go:build linux\n\npackage a\nfunc f() {}",
            "//go:build unix\n\npackage a\nfunc f() {}",
        ),
        (
            "a.go",
            "x",
            "package a\n//go:embed a\nvar x string",
            "package a\n//go:embed b\nvar x string",
        ),
        (
            "a.php",
            "f",
            '<?php\n/** @Route("/a") */\nfunction f() {}',
            '<?php\n/** @Route("/b") */\nfunction f() {}',
        ),
        ("a.vue", "f", "<script>const f = 1</script>", "<script>const f = 2</script>"),
        ("a.vue", WHOLE_FILE, "<b>1</b><script>let f</script>", "<b>2</b><script>let f</script>"),
        ("a.sh", WHOLE_FILE, "rm -r a\nb", "rm -r a b"),
    ],
)
def test_what_surrounds_a_symbol_can_change_it(path, name, before, after):
    old, new = fingerprints(path, before.encode()), fingerprints(path, after.encode())
    assert old[name] != new[name] and old[WHOLE_FILE] != new[WHOLE_FILE]


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("a.go", IOTA % "X = iota", IOTA % "// Why.\nX = iota\nY"),
        ("a.go", IOTA % "X = 1", IOTA % "A = 0\nX = 1"),
        ("a.py", "X = [1]\nY = 1\nY += 1", "X = [1]\nY = X[0]\nY += 2\nprint(X)"),
        ("a.py", BRANCHES % ("X = 1", "Y = 2"), BRANCHES % ("X = 1; Z = 1", "Y = 3")),
        ("a.py", "def X(): 1\nX()", "def X(): 1\nX(2)\ndef g():\n    X.a = 1"),
        ("a.rb", "private\ndef X; end", "private\ndef y; end\ndef X; end"),
    ],
)
def test_a_neighbour_that_does_not_bear_on_a_symbol_leaves_it(path, before, after):
    assert fingerprints(path, before.encode())["X"] == fingerprints(path, after.encode())["X"]


def test_a_notebook_is_its_cells_without_their_outputs():
    def notebook(source, **more):
        cell = {"cell_type": "code", "source": source, "outputs": [], "execution_count": None}
        return fingerprints("a.ipynb", json.dumps({"cells": [cell | more]}).encode())

    ran = notebook(["if a:\n", " b"], outputs=[{"data": "x" * 2_000_000}], execution_count=3)
    assert ran == notebook("if a:\n b") != notebook("if a:\nb")


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("class API Local : public Base { public: int size(); };", "Local Local.size"),
        ("struct MY_EXPORT(core) URL final { URL(Text) {} };", "URL URL.URL"),
        (
            "class A {\n Q_OBJECT\npublic slots:\n void go();\nsignals:\n void went();\n};",
            "A A.go A.went",
        ),
        ("class A {\n DECLARE_THING(A)\npublic:\n Q_INVOKABLE void go();\n};", "A A.go"),
        ("NATIVE_FN(get_version) { return 1; }\nTEST(Cart, Adds) {}", "get_version Cart.Adds"),
        ("struct POINT origin = {0};\nstruct POINT other{0};", "origin other"),
    ],
)
def test_macros_hide_no_symbol_of_cpp(text, names):
    assert [each.name for each in outline("a.cpp", text.encode()).symbols] == names.split()


def test_what_can_be_read_of_a_broken_file_is_read():
    found = outline("a.py", b"def good(): ...\n\ndef bad(:\n\xff\xfe\n")
    assert "good" in [each.name for each in found.symbols]


def test_deep_nesting_stops_nothing():
    assert "x" in fingerprints("a.py", b"x = " + b"1 + " * 5000 + b"1")
    assert outline("a.rs", b"mod a {" * 3000 + b"}" * 3000).symbols


@pytest.mark.parametrize(("limit", "value"), [("MAX_BYTES", 5), ("MAX_SECONDS", -1)])
def test_a_file_past_a_limit_has_no_symbols_and_still_a_fingerprint(monkeypatch, limit, value):
    monkeypatch.setattr(parsing, limit, value)
    assert outline("a.py", b"def f(): 1\n" * 500).symbols == ()
    assert fingerprints("a.py", b"def f(): 1") != fingerprints("a.py", b"def f(): 2")


def test_the_parser_loads_only_when_a_file_is_parsed():
    code = "import sys, knowledge_kernel.codegraph.symbols; print('tree_sitter' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-P", "-c", code], text=True) == "False\n"
