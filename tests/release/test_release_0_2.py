"""A store in which release 0.2.0 mixed up the knowledge of branches.

On main, Billing had the region eu-west-1 and the port 80, and the rules were "Write tests." and
"Lint it.". A branch changed the port, and after it was deleted `kk share` wrote that into main. A
second branch changed the region, dropped a rule, added one and a link, and was deleted too. Last,
the store was told an owner, whose file `git clean` removed.
"""

import tarfile
from pathlib import Path

from knowledge_kernel.operations import Caller, Host
from knowledge_kernel.protocol.project import Project


def test_what_git_shows_is_mended_and_the_doctor_names_the_rest(tmp_path):
    with tarfile.open(Path(__file__).with_name("0.2.0") / "mixed-branches.tar.xz") as archive:
        archive.extractall(root := tmp_path / "shop", filter="data")
    host = Host(Project(root))

    def kk(op, **args):
        return host.perform(op, args, Caller(cwd=root))

    def findings():
        return {finding["code"]: finding["message"] for finding in kk("doctor")["findings"]}

    try:
        rules = kk("rules")
        assert sorted(rule["text"] for rule in rules["rules"]) == ["Lint it.", "Write tests."]
        assert rules["notices"] == []
        page = kk("knowledge entity", entity="Billing")
        assert [claim["value"] for claim in page["claims"]] == ["Ada", "81", "eu-west-1"]
        assert page["links"] == []
        assert kk("audit verify")["ok"]
        doubtful = findings()["knowledge_from_other_branch"].partition(": ")[2]
        assert doubtful == ".kk/knowledge/claims/billing-general-general-port.toml."
        assert kk("share", accept=True)["written"] == [
            ".kk/knowledge/claims/billing-general-general-owner.toml"
        ]
        assert [code for code in findings() if code.startswith("knowledge")] == []
    finally:
        host.close()
