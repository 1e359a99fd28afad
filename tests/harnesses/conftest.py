"""The real harnesses, in a project of their own. ``make test-harnesses`` runs these tests."""

import os
from pathlib import Path

import psutil
import pytest

from knowledge_kernel import connect

from .drivers import DRIVERS
from .mock_model import MockModel

FILES = {
    "AGENTS.md": "# Shop\n\n- Write messages in plain English.\n",
    "shop/billing/AGENTS.md": "- Keep amounts in whole cents.\n",
    "shop/billing/invoice.py": "def total():\n    return 0\n",
    "shop/migrations/released.sql": "CREATE TABLE invoices (id INTEGER);\n",
    "check.sh": "grep -q 100 shop/billing/invoice.py || { echo 'Total is wrong'; exit 1; }\n",
}


@pytest.fixture(scope="session")
def modules():
    if [name for name, link in psutil.net_if_stats().items() if link.isup] != ["lo"]:
        pytest.fail("A harness must reach nothing but loopback. Run `make test-harnesses`.")
    return Path(os.environ["HARNESS_MODULES"])


@pytest.fixture
def model():
    with MockModel() as model:
        yield model
        model.shutdown()


@pytest.fixture(params=DRIVERS)
def agent(request, modules, model, tmp_path):
    (tmp_path / "home").mkdir()
    return DRIVERS[request.param](modules, tmp_path / "home", model)


@pytest.fixture
def shop(agent, root, repository, cli_in):
    """A repository that is connected to the agent, as a team would commit it."""
    git, cli = repository(root).init().commit(FILES), cli_in(root)
    cli.run("init", "--backend", "local")
    with (root / ".kk/config.toml").open("a") as config:
        config.write('\n[recall]\nembedder = "none"\n')
    cli.run("connect", agent.name, *agent.connect_options, env=agent.env)
    git.commit()
    with connect(root, actor="tester") as kk:
        kk.sync()
        kk.rule.add("Never round an amount twice.", applies_to=["shop/billing/**"])
        kk.rule.add("Released migrations never change.", protect=["shop/migrations/**"])
        kk.remember("The invoice total once lost a cent on refunds.")
        yield kk
