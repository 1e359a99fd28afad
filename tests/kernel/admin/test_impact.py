import pytest

from knowledge_kernel.kernel.verify.runners import TestResult
from knowledge_kernel.kernel.verify.running import History

MONEY = "def to_cents(price):\n    return int(price * 100)\n\n\ndef symbol():\n    return 'EUR'\n"
FILES = {
    "shop/__init__.py": "",
    "shop/money.py": MONEY,
    "shop/cart.py": "from .money import to_cents\n\n\nclass Cart:\n    def total(self, prices):\n"
    "        return sum(to_cents(price) for price in prices)\n",
    "shop/legacy.py": "def to_cents(text):\n    return 0\n\n\ndef load():\n    to_cents('')\n",
    "shop/report.py": "def show(anything):\n    return anything.total([])\n",
    "shop/AGENTS.md": "- Money is whole cents.\n",
    "web/AGENTS.md": "- Use no default exports.\n",
    "web/tax.ts": "export function addTax(net: number) {\n  return net * 1.2\n}\n",
    "web/prices.test.ts": "import { addTax } from './tax'\ndescribe('prices', () => {\n"
    "  it('is free', () => {\n    expect(0)\n  })\n"
    "  it('adds tax', () => {\n    addTax(1)\n  })\n})\n",
    "tests/conftest.py": "from shop.money import to_cents\n\nPRICE = to_cents(1)\n",
    "tests/test_money.py": "from shop.money import to_cents\n\n\ndef test_rounds():\n"
    "    assert to_cents(1) == 100\n\n\ndef test_other():\n    assert True\n",
    "tests/test_checkout.py": "from shop.cart import Cart\n\n\ndef test_pays():\n"
    "    assert Cart().total([1]) == 100\n",
    "tests/test_mail.py": "def test_sends():\n    assert True\n",
}


@pytest.fixture
def shop(repository, root):
    return repository(root).init().commit(FILES, "Open the shop")


def callers(reply):
    return [(c.path, c.name, c.line, c.certain) for c in reply.callers]


def listed(reply):
    return {test.path: test.names for test in reply.tests}


def test_a_symbol_has_its_own_callers_and_the_tests_that_reach_it_through_calls(shop, kk):
    kk.sync()
    impact = kk.impact(["shop/money.py:to_cents"])
    assert callers(impact) == [
        ("shop/cart.py", "Cart.total", 6, True),
        ("tests/conftest.py", "PRICE", 3, True),
        ("tests/test_money.py", "test_rounds", 5, True),
    ]
    assert list(listed(impact).items()) == [
        ("tests/test_money.py", ["test_rounds"]),
        ("tests/test_checkout.py", ["test_pays"]),
    ]
    assert impact.tests[1].why == ["calls Cart.total, which leads to to_cents"]
    assert [rule.text for rule in impact.rules] == ["Money is whole cents."]
    assert impact.symbols[0].signature == "def to_cents(price)"


def test_a_call_on_an_unknown_object_is_only_possible(shop, kk):
    assert callers(kk.impact(["shop/cart.py:total"])) == [
        ("tests/test_checkout.py", "test_pays", 5, True),
        ("shop/report.py", "show", 2, False),
    ]


def test_a_test_in_a_callback_is_named_by_its_title(shop, kk):
    assert listed(kk.impact(["web/tax.ts"])) == {"web/prices.test.ts": ["adds tax"]}


def test_with_no_argument_it_is_the_uncommitted_change(shop, kk):
    assert (kk.impact().symbols, kk.impact().tests) == ([], [])
    shop.write({"shop/money.py": MONEY.replace("int(", "round(").replace("'", '"')})
    impact = kk.impact()
    assert [symbol.name for symbol in impact.symbols] == ["to_cents"]
    assert impact.tests[0].path == "tests/test_money.py"


def test_a_removed_symbol_has_the_callers_that_are_left(shop, kk):
    renamed = {
        path: FILES[path].replace("to_cents", "cents") for path in ("shop/money.py", "shop/cart.py")
    }
    shop.write(renamed | {"tests/conftest.py": None})
    left = [(c.path, c.name) for c in kk.impact().callers if c.symbol == "to_cents"]
    assert left == [("tests/test_money.py", "test_rounds")]


def test_memories_are_those_that_the_change_makes_stale(shop, kk):
    cited = ("shop/money.py:to_cents", "shop/money.py:symbol", "shop/cart.py:Cart")
    ids = [kk.remember(f"Note {n}.", cite=[target]).id for n, target in enumerate(cited)]
    assert [m.id for m in kk.impact(["shop/money.py:to_cents"]).memories] == ids[:1]
    assert {m.id for m in kk.impact(["shop"]).memories} == set(ids)
    shop.commit({"shop/cart.py": FILES["shop/cart.py"].replace("sum", "max")})
    shop.write({"shop/money.py": MONEY.replace("EUR", "USD")})
    assert [m.id for m in kk.impact().memories] == ids[1:2]


def test_a_file_that_is_not_code_has_the_tests_that_changed_with_it(shop, kk):
    for n in range(3):
        shop.commit({"mail.txt": f"Dear {n}", "tests/test_checkout.py": f"def test_{n}(): ...\n"})
    impact = kk.impact(["mail.txt"])
    assert "changed with mail.txt in 3 commits" in impact.tests[0].why
    assert impact.tests[0].path == "tests/test_checkout.py"


def test_a_folder_without_commits_needs_a_target(repository, root, kk, refused):
    repository(root).write(FILES)
    refused("no_commit", kk.impact)
    assert kk.impact(["shop/cart.py:Cart"]).callers


@pytest.mark.parametrize(
    ("question", "symbols"),
    [
        ("who calls `money.to_cents()`?", ["Cart.total", "PRICE", "test_rounds"]),
        ("Where is to_cents in legacy.py used", ["load"]),
        ("callers of shop/cart.py:Cart.total", ["test_pays", "show"]),
        ("which tests cover Cart.total?", ["test_pays"]),
        (
            "what breaks if shop.money.to_cents changes?",
            ["Cart.total", "PRICE", "test_rounds", "test_pays"],
        ),
        ("What would break if I rename the function load", []),
        ("what does Cart.total call?", ["to_cents"]),
        ("why is `cart.py:6` so?", ["Cart.total"]),
    ],
)
def test_recall_answers_a_question_about_the_graph_exactly(shop, kk, question, symbols):
    kk.sync()
    reply = kk.recall(question, prompt=True)
    assert [symbol.name for symbol in reply.symbols] == symbols
    assert reply.answer and "\n".join(reply.answer) in reply.text


def test_an_exact_answer_keeps_to_the_budget_and_other_questions_get_none(shop, kk):
    kk.sync()
    assert "Open the shop" in kk.recall("why is shop/cart.py:6 like this").answer[1]
    tight = kk.recall("who calls to_cents", budget=60)
    assert tight.tokens <= 60 and "did not fit" in tight.answer[-1]
    assert kk.recall("who calls the customer?").answer == []


def test_the_policy_s_command_runs_the_tests_and_an_earlier_failure_lifts_one(
    shop, kk, host, operator
):
    twin = FILES["tests/test_checkout.py"]
    shop.commit({"tests/test_paying.py": twin, ".kk/policy.yaml": "tests: [uv run pytest]\n"})
    operator.policy.apply()
    target = ["shop/cart.py:Cart.total"]
    assert kk.impact(target).commands == [
        "uv run pytest tests/test_checkout.py tests/test_paying.py"
    ]
    failed = TestResult("t", "test_pays", "tests/test_paying.py", "failed", "", "pytest")
    History(host.project).note("broken", [failed])
    assert kk.impact(target).tests[0].path == "tests/test_paying.py"


def test_a_named_folder_without_code_is_not_said_to_be_unchanged(shop, kk, root):
    (root / "art").mkdir()
    (root / "art/logo.png").write_bytes(b"\x89PNG\0")
    assert kk.impact(["art"]).notices == ["The index of code has no file there."]
