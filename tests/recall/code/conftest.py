import pytest

INVOICE = '''from .money import to_cents


class Invoice:
    def add_line(self, price):
        self.lines.append(to_cents(price))

    def round_total(self):
        """Tax is rounded once, half up."""
        return round(sum(self.lines))
'''
FILES = {
    "shop/__init__.py": "",
    "shop/invoice.py": INVOICE,
    "shop/money.py": "def to_cents(price):\n    return int(price * 100)\n",
    "shop/mailer.py": "def deliver(address, body):\n    smtp.send(address, body)\n",
    "tests/test_invoice.py": "def test_nothing_is_owed():\n    assert True\n",
    "web/basket.ts": "export function showBasket(items) {\n  return items.length\n}\n",
    "web/AGENTS.md": "- Use no default exports.\n",
    "shop/AGENTS.md": "- Money is whole cents.\n",
    "schema.sql": "create table line (cents integer);\n",
}


@pytest.fixture
def shop(repository, root):
    """A small repository in the project's folder. Ask for it before any client."""
    shop = repository(root).init().commit(FILES, "Open the shop")
    mailer = FILES["shop/mailer.py"] + "    wait()\n"
    return shop.commit({"shop/mailer.py": mailer}, "Stop customers getting duplicate reminders")


@pytest.fixture
def synced(shop, kk):
    kk.sync()
    return kk
