import pytest

CART = """\
LIMIT = 3


class Cart:
    def total(self):
        return 41

    def add_item(self, item):
        self.items.append(item)


def compute_tax(amount):
    return amount * 0.2


def slugify(text):
    return text.lower()


def main(): ...
"""


@pytest.fixture
def cart():
    return CART


@pytest.fixture
def repo(root, repository):
    return repository(root).init().commit({"shop/cart.py": CART, "tox.ini": "[tox]\n"})


@pytest.fixture
def host(repo, host):
    return host


@pytest.fixture
def stale(kk):
    """The reason for each stale id."""
    return lambda: {entry.id: entry.reason for entry in kk.stale().stale}
