import pytest


def test_why_gives_the_commits_memories_and_owners_of_a_line(shop, kk):
    shop.write({"CODEOWNERS": "shop/ @billing\n"})
    own = kk.remember("The relay drops bursts.", cite=["shop/mailer.py:deliver"]).id
    kk.remember("Prices come as floats.", cite=["shop/money.py:to_cents"])
    why = kk.why("shop/mailer.py:3")
    assert [c.subject for c in why.commits] == ["Stop customers getting duplicate reminders"]
    assert (why.symbol, [memory.id for memory in why.memories]) == ("deliver", [own])
    assert [(o.name, o.source) for o in why.owners] == [
        ("@billing", "CODEOWNERS"),
        ("Tester", "history"),
    ]
    assert len(kk.why("shop/mailer.py:deliver").commits) == 2


def test_a_method_has_its_class_s_memories_and_not_its_sibling_s(shop, kk):
    cited = ("Invoice", "Invoice.add_line", "Invoice.round_total")
    ids = [kk.remember(f"Note {n}.", cite=[f"shop/invoice.py:{s}"]).id for n, s in enumerate(cited)]
    assert [m.id for m in kk.why("shop/invoice.py:round_total").memories] == [ids[2], ids[0]]
    assert {m.id for m in kk.why("shop/invoice.py:Invoice").memories} == set(ids)


@pytest.mark.parametrize("token", ["ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8", "Vq7rLm2xZp9Kd4Tn8Ws"])
def test_a_secret_in_a_commit_message_is_not_shown(shop, kk, token):
    shop.write({".env": "MILL_TOKEN=Vq7rLm2xZp9Kd4Tn8Ws\n"})
    shop.commit({"schema.sql": "create table line (cents bigint);\n"}, f"Widen\n\nRan with {token}")
    why = kk.why("schema.sql:1")
    assert why.commits[0].subject == "Widen" and token not in why.text + why.commits[0].body


@pytest.mark.parametrize(
    ("target", "code"),
    [
        ("shop/mailer.py:4", "unknown_line"),
        ("shop/mailer.py:0", "unknown_line"),
        ("shop/mailer.py:send", "unknown_symbol"),
        ("mailer.py:1", "unknown_path"),
        ("shop", "not_a_file"),
    ],
)
def test_what_is_not_there_is_refused(shop, kk, refused, target, code):
    refused(code, kk.why, target)
