import subprocess
import sys

import pytest

from knowledge_kernel.workspace.symbols import WHOLE_FILE, fingerprints, outline, parsing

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
    assert found.symbols[2] == ("Cart.total", "method", 7, 9)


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
    code = "import sys, knowledge_kernel.workspace.symbols; print('tree_sitter' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-P", "-c", code], text=True) == "False\n"
