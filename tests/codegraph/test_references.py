"""Each sample marks its lines: `SURE` and `MAYBE` reach the target, and no other line does."""

import random

import pytest

from knowledge_kernel.codegraph.code import Code
from knowledge_kernel.codegraph.symbols import languages, matching
from knowledge_kernel.workspace.checkout import Checkout

PYTHON = """
== src/shop/__init__.py
from .cart import Cart as Basket, make
from .tax import *
== src/shop/cart.py
class Base:
    def __init__(self): ...
    def total(self): ...
    def show(self):
        return self.total()  # MAYBE
class Cart(Base):
    def total(self):
        return super().total()
    def twice(self, other: "Cart", total):
        total()
        other.total()  # SURE
        return self.total()  # SURE
class Order:
    def __init__(self, carts: list[Cart]):
        self.cart = Cart()
        self.carts = carts
    def total(self):
        self.total()
        [each.total() for each in self.carts]  # SURE
        return self.cart.total()  # SURE
def make() -> Cart | None: ...
== src/shop/tax.py
from shop.cart import Order
== tests/conftest.py
import pytest, shop
@pytest.fixture
def basket():
    return shop.Basket()
== tests/test_cart.py
import collections, shop.cart
from shop import Basket, Order, make
def test_it(basket, anything, text: str):
    basket.total()  # SURE
    anything.total()  # MAYBE
    text.total()
    make().total()  # SURE
    shop.cart.Cart.total(1)  # SURE
    found = Basket()
    found.total()  # SURE
    found = Order()
    found.total()
    found.cart.total()  # SURE
    if anything:
        found = Basket()
    found.total()  # MAYBE
"""
TYPESCRIPT = """
== tsconfig.json
{ "extends": "./base", /* Why. */ }
== base.json
{ "compilerOptions": { "baseUrl": "src", "paths": { "@shop/*": ["./lib/*"], } } }
== src/lib/cart.ts
export interface Priced { total(): number }
export default class Cart implements Priced {
  total() { return 1 }
  twice = () => this.total()  // SURE
}
== src/lib/index.ts
export { default as Basket } from './cart.js'
export * from './cart'
== src/app.tsx
import { Basket, type Priced } from '@shop/index'
import Any from 'lib/cart'
class Order {
  constructor(private cart: Basket, private all: Any[]) {}
  async load(): Promise<Basket | null> {}
  async total(priced: Priced, loose, { cart }: { cart: Any }) {
    this.total()
    this.cart.total()  // SURE
    cart.total();  // SURE
    (await this.load())!.total()  // SURE
    for (const each of this.all) each.total()  // SURE
    priced.total()  // MAYBE
    return <b>{loose.total()}</b>  // MAYBE
  }
}
== src/Page.vue
<template><p>{{ a < b }}</p></template>
<script setup lang="ts">
import Cart from './lib/cart'
new Cart().total()  // SURE
</script>
== src/Page.svelte
<script>
  import { Basket } from '$lib'
  new Basket().total()  // SURE
</script>
"""
JAVASCRIPT = """
== lib/total.js
function total() {}
module.exports = total
== lib/all.js
const sum = require('./total')
exports.add = sum
sum()  // SURE
== main.mjs
import whole from './lib/total.js'
import * as all from './lib/all.js'
const { add: plus } = require('./lib/all')
whole()  // SURE
all.add()  // SURE
plus()  // SURE
async function later() {
  const { add } = await import('./lib/all.js')
  add()  // SURE
}
const tools = { whole }
tools.whole()  // SURE
const other = { total() {}, run(total) { total() } }
other.total()
"""
GO = """
== go.mod
module example.com/shop/v2
== cart/cart.go
package cart
type Cart struct{}
type Priced interface{ Total() int }
func New() (*Cart, error) { return nil, nil }
== cart/total.go
package cart
func (c *Cart) Total() int { return 1 }
func (c Cart) Twice() int { return c.Total() }  // SURE
== main.go
package main
import ("example.com/shop/v2/cart"; other "other.org/cart")
type Order struct { *cart.Cart; all []cart.Cart }
func run(o Order, p cart.Priced, x other.Cart) {
    made, _ := cart.New()
    made.Total()  // SURE
    o.Total()  // SURE
    for _, each := range o.all { each.Total() }  // SURE
    for _, each := range map[string]struct{ in cart.Cart }{} { each.in.Total() }  // SURE
    p.Total()  // MAYBE
    x.Total()
}
"""
RUST = """
== Cargo.toml
package.name = "my-shop"
== src/lib.rs
cfg_cart! {
    mod cart;
    pub use self::cart::{Cart as Basket, make};
}
mod total;
== src/cart.rs
pub struct Cart { total: u8 }
impl Cart { pub fn new() -> Self { todo!() } }
pub fn make() -> Result<Box<Cart>, ()> { todo!() }
== src/total.rs
use crate::cart::Cart;
impl Cart {
    pub fn total(&self) -> u8 { self.total }
}
struct Order;
impl Order { fn total(&self) { self.total() } }
mod tests {
    use super::*;
    fn adds() { assert_eq!(Cart::new().total(), 1); }  // SURE
}
== tests/cart.rs
use my_shop::{make, Basket};
enum State { Full(Basket), Empty }
fn adds(held: Option<&Basket>) {
    let cart = make()?;
    let cart = cart.total();  // SURE
    if let Some(cart) = held { cart.total(); }  // SURE
    Basket::total(held.unwrap());  // SURE
    match state { State::Full(cart) => cart.total(), State::Empty => 0 };  // SURE
    is_send!(Basket::total(_): Send & !Sync);  // MAYBE
    each(|any| any.total());  // MAYBE
}
"""
JAVA = """
== shop/Cart.java
package shop;
public class Cart {
    public int total() { return 1; }
    int twice() { return total(); }  // SURE
}
== shop/Big.java
package shop;
class Big extends Cart { int more() { return total(); } }  // SURE
== app/Cart.java
package app.own;
class Cart { int total() { return total(); } }
== app/Main.java
package app;
import shop.*;
class Main {
    private List<Cart> all;
    void run(app.own.Cart own) {
        var cart = new Cart();
        cart.total();  // SURE
        all.get(0).total();  // SURE
        own.total();
        all.forEach(each -> each.total());  // MAYBE
    }
}
"""
CSHARP = """
== Cart.cs
namespace Shop.Carts;
public partial class Cart { public int total() => 1; }
== More.cs
namespace Shop.Carts;
public partial class Cart { int Twice() => total(); }  // SURE
== Main.cs
using Shop.Carts;
namespace App {
    class Main {
        Cart Held { get; }
        int total() => this.total();
        async Task<Cart> Load() {}
        async void Run() {
            Held.total();  // SURE
            var cart = await Load();
            cart.total();  // SURE
            All(each => each.total());  // MAYBE
        }
    }
}
"""
RUBY = """
== lib/cart.rb
module Shop
  class Cart
    def total; end
    def twice; total; end  # SURE
  end
end
== lib/order.rb
module Shop
  class Big < Cart
    def more; self.total; end  # SURE
  end
  class Order
    def initialize; @cart = Cart.new; end
    def total(any)
      @cart.total  # SURE
      Shop::Big.new.total  # SURE
      any.total  # MAYBE
      total(1)
    end
  end
end
"""
PHP = """
== src/Cart.php
<?php namespace Shop;
class Cart {
    function total() {}
    function twice() { $this->total(); }  // SURE
}
== app/Order.php
<?php namespace App;
use Shop\\{Cart as Basket};
class Order {
    function __construct(private Basket $cart) {}
    function total($any) {
        $this->cart->total();  // SURE
        $made = new \\Shop\\Cart();
        $made->total();  // SURE
        $any->total();  // MAYBE
        self::total();
    }
}
"""
C = """
== include/cart.h
int total(void);
== src/cart.c
int total(void) { return 1; }
== src/main.c
#include "cart.h"
int main(void) { return total(); }  // SURE
int run(int (*total)(void)) { return total(); }
"""
CPP = """
== cart.h
namespace shop {
class API Cart { public: int total(); int twice(); };
class Order { public: int total(); Cart *cart; };
}
== cart.cpp
#include "cart.h"
int Cart::total() { return 1; }
int Cart::twice() { return total(); }  // SURE
== main.cpp
#include "cart.h"
int run(const Order &order, std::unique_ptr<Cart> held) {
    order.total();
    held->total();  // SURE
    return order.cart->total();  // SURE
}
"""
SAMPLES = [
    (PYTHON, "src/shop/cart.py", "Cart.total"),
    (TYPESCRIPT, "src/lib/cart.ts", "Cart.total"),
    (JAVASCRIPT, "lib/total.js", "total"),
    (GO, "cart/total.go", "Cart.Total"),
    (RUST, "src/total.rs", "Cart.total"),
    (JAVA, "shop/Cart.java", "Cart.total"),
    (CSHARP, "Cart.cs", "Cart.total"),
    (RUBY, "lib/cart.rb", "Shop.Cart.total"),
    (PHP, "src/Cart.php", "Cart.total"),
    (C, "src/cart.c", "total"),
    (CPP, "cart.cpp", "Cart.total"),
]


def files_of(sample):
    return dict(part.split("\n", 1) for part in sample.split("\n== ")[1:])


@pytest.fixture
def code_of(tmp_path):
    def written(files, saved=str.encode):
        for path, text in files.items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_bytes(saved(text))
        return Code(Checkout(tmp_path))

    return written


def calls(references):
    return {(r.path, r.line, r.certain) for r in references if r.kind == "calls"}


@pytest.mark.parametrize(
    "saved", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-16")], ids=["", "16"]
)
@pytest.mark.parametrize(
    ("sample", "path", "symbol"), SAMPLES, ids=[path for _, path, _ in SAMPLES]
)
def test_callers_are_certain_possible_or_none(code_of, sample, path, symbol, saved):
    files = files_of(sample)
    marked = {
        (file, number, line.endswith("SURE"))
        for file, text in files.items()
        for number, line in enumerate(text.split("\n"), 1)
        if line.endswith(("SURE", "MAYBE"))
    }
    code = code_of(files, saved)
    found = code.references.to(path, symbol)
    # Ruby's bare `total` is a call that looks like a use.
    assert (
        calls(found) if sample is not RUBY else {(r.path, r.line, r.certain) for r in found}
    ) == marked
    listed = Code(code.checkout).references.all()
    assert {r for r in listed if (r.target_path, r.target) == (path, symbol)} == set(found)


def test_a_call_of_a_class_runs_the_constructor_that_it_inherits(code_of):
    found = code_of(files_of(PYTHON)).references.to("src/shop/cart.py", "Base.__init__")
    assert {(r.path, r.holder) for r in found if r.certain} == {
        ("src/shop/cart.py", "Order.__init__"),
        ("tests/conftest.py", "basket"),
        ("tests/test_cart.py", "test_it"),
    }


def test_a_private_method_of_javascript_is_found(code_of):
    code = code_of({"a.js": "class A {\n  #add() {}\n  run() { this.#add() }\n}\n"})
    assert calls(code.references.to("a.js", "A.#add")) == {("a.js", 3, True)}


def test_either_of_two_imports_of_a_name_is_possible(code_of):
    main = "try:\n    from a import f\nexcept ImportError:\n    from b import f\nf()\n"
    code = code_of({"a.py": "def f(): ...", "b.py": "def f(): ...", "main.py": main})
    for path in ("a.py", "b.py"):
        assert calls(code.references.to(path, "f")) == {("main.py", 5, False)}


def test_a_project_s_own_lock_is_not_taken_for_the_standard_one(code_of):
    text = "struct Mutex<T>(T);\nimpl<T> Mutex<T> { fn lock(&self) { self.lock() } }\n"
    code = code_of({"a.rs": text + "fn run(held: Mutex<u8>) { held.lock(); }\n"})
    assert calls(code.references.to("a.rs", "Mutex.lock")) == {
        ("a.rs", 2, True),
        ("a.rs", 3, False),
    }


def test_a_function_that_assigns_to_a_global_uses_it(code_of):
    text = "N = 0\ndef add():\n    global N\n    N = N + 1\ndef own():\n    N = 1\n    return N\n"
    assert {r.holder for r in code_of({"a.py": text}).references.to("a.py", "N")} == {"add"}


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (
            "a.rs",
            "fn op() {}\nfn run() { let (mut op, _) = op();\n op(); match x { Some(op) => op() } }",
        ),
        ("a.go", "package a; func op() {}\nfunc run() { _, op := op()\n op() }"),
        ("a.py", "def op(): ...\ndef run(): return [op() for op, _ in\n x], 1\n"),
    ],
)
def test_a_name_that_is_unpacked_hides_a_function_only_where_it_holds(code_of, path, text):
    expected = set() if path == "a.py" else {(path, 2, True)}
    assert calls(code_of({path: text}).references.to(path, "op")) == expected


def test_a_symbol_calls_uses_and_extends(code_of):
    text = "RATE = 1\nclass A: ...\ndef f(): ...\nclass B(A):\n    def g(self): return f() * RATE\n"
    found = code_of({"a.py": text}).references.made_by("a.py", "B")
    assert {(r.holder, r.kind, r.target) for r in found} == {
        ("B", "extends", "A"),
        ("B.g", "calls", "f"),
        ("B.g", "uses", "RATE"),
    }


def test_a_function_that_several_programs_define_is_each_one_s_own(code_of):
    own = "static int f(void) { return 1; }\nint main(void) { return f(); }\n"
    code = code_of({"a.c": own, "b.c": own, "c.c": "int g(void) { return f(); }\n"})
    assert calls(code.references.to("a.c", "f")) == {("a.c", 2, True), ("c.c", 1, False)}


def test_an_edit_is_followed_and_the_earlier_tree_still_answers(repository, tmp_path):
    files = {"a.py": "def f(): ...\n", "b.py": "from a import f\nf()\n", "c.py": "def f(): ...\n"}
    project = repository(tmp_path).init()
    project.commit(files)
    before = Code(Checkout(tmp_path))
    assert calls(before.references.to("a.py", "f")) == {("b.py", 2, True)}
    project.write({"b.py": "from c import f\nf()\n", "a.py": "def g(): ...\n"})
    after = before.at(before.checkout.tree())
    assert calls(after.references.to("c.py", "f")) == {("b.py", 2, True)}
    assert {(p.path, p.symbol.name) for p in after.changed_symbols(before.tree)} == {
        ("a.py", "f"),
        ("a.py", "g"),
    }
    unread = Code(before.checkout, tree=before.tree)
    assert calls(unread.references.to("a.py", "f")) == {("b.py", 2, True)}


def test_rings_long_chains_and_broken_manifests_stop_nothing(code_of):
    files = {
        "a.py": "from b import *\nfrom b import A\nclass B(A):\n    def f(self): self.f()\n",
        "b.py": "from a import *\nclass A(B): ...\nx = y\ny = x\nx.f()\nB()" + ".g()" * 3000,
        "c.py": "".join(f"v{n + 1} = v{n}\n" for n in range(2000)) + "v2000.f()\n",
        "tsconfig.json": '{"extends": "./tsconfig", "compilerOptions": {"paths": [3]}}',
        "package.json": "{",
        "d.ts": "import { f } from 'e'\nf()\n",
    }
    found = code_of(files).references.all()
    assert calls(r for r in found if r.target == "B.f") == {
        ("a.py", 4, True),
        ("b.py", 5, False),
        ("c.py", 2001, False),
    }


def test_every_part_of_a_query_file_suits_some_grammar():
    used = {part for each in languages.LANGUAGES for part in matching.paragraphs(each)}
    files = matching.FOLDER.glob("*.scm")
    assert used == {part for file in files for part in file.read_text().split("\n\n")}


@pytest.mark.parametrize("sample", [each for each, _, _ in SAMPLES], ids=[p for _, p, _ in SAMPLES])
def test_half_written_code_stops_nothing(code_of, sample):
    chance, files = random.Random(0), {}
    for number in range(10):
        for path, text in files_of(sample).items():
            start = chance.randrange(len(text))
            files[f"{number}/{path}"] = text[:start] + text[start + chance.randrange(12) :]
    found = list(code_of(files).references.all())
    assert found and all(0 < r.line <= files[r.path].count("\n") + 1 for r in found)
