"""What is a secret by its spelling. Values are made at run time, so none is committed."""

import base64
import random
import string
import subprocess
import sys

import pytest

from knowledge_kernel.protocol.redaction import redact, without_long_secrets

DICE = random.Random(7)


def run(length, alphabet=string.ascii_letters + string.digits):
    return "".join(DICE.choices(alphabet, k=length))


PASSWORD, WORDS, TOKEN = f"Tr0ub4dor-{run(3)}", "amber" + "falcon", run(52)
HEX, ENCODED = run(64, "0123456789abcdef"), base64.b64encode(DICE.randbytes(32)).decode()


@pytest.mark.parametrize(
    ("spelling", "value"),
    [
        ("The password is `§`.", PASSWORD),
        ("The password for the staging database is §, as before.", PASSWORD),
        ("**Password:** §", PASSWORD),
        ("Authorization: Basic §", base64.b64encode(f"ada:{PASSWORD}".encode()).decode()),
        ("DB_PASS=§", PASSWORD),
        ("MYSQL_PWD=§ mysql", PASSWORD),
        ("Server=db;Uid=sa;Pwd=§;", PASSWORD),
        ("SECRET_KEY_BASE=§", HEX),
        ("AccountName=shop;AccountKey=§;EndpointSuffix=core", ENCODED),
        ("DB_PASSWORD=§", WORDS),
        ("mysql -u root -p§ shop", PASSWORD),
        ("tool --password §", WORDS),
        ("curl -u a:§ https://example.org", PASSWORD),
        ("Sign with §.", f"whsec_{TOKEN[:32]}"),
        ("Try §", f"gsk_{TOKEN}"),
        ("https://hooks.slack.com/services/§", f"T{run(8).upper()}/B{run(9).upper()}/{run(24)}"),
        ("postgres://app:§@db/x", f"{run(5)}/{run(5)}7"),
        ("id §.", "AKIA" + "A1" * 8),
        ('{"api_key": "§"}', HEX[:16]),
        ("İİ, then token=§&page=2", TOKEN),
        ("SERVICE_TOKEN=§ follows", run(900)),
        pytest.param("Née: §.", f"lin_api_{TOKEN[:40]}", marks=pytest.mark.slow),
    ],
    ids=lambda value: value if "§" in value else "",
)
def test_a_secret_goes_and_the_words_around_it_stay(spelling, value):
    text, [kind] = redact(spelling.replace("§", value))
    assert text == spelling.replace("§", f"[redacted {kind}]")
    assert redact(text) == (text, [])


@pytest.mark.parametrize("line_break", ["\n", "\\n", " ", "\n    "])
@pytest.mark.parametrize("end", ["-----END RSA PRIVATE KEY-----", ""], ids=["whole", "cut"])
def test_a_private_key_goes_and_what_follows_stays(line_break, end):
    key = line_break.join(["-----BEGIN RSA PRIVATE " + "KEY-----", run(64), run(64), "QQ==", end])
    assert redact(f"Use {key.strip()}")[0].startswith("Use [redacted private key]")
    assert redact(f"{key}\nThen restart it.")[0].endswith("\nThen restart it.")
    assert "QQ==" not in redact(key)[0]


@pytest.mark.parametrize(
    "text",
    [
        "The password is argon2id-hashed, and the token is base64url.",
        "A key file starts with -----BEGIN PRIVATE KEY----- and is kept by the platform team.",
        "From -----BEGIN PRIVATE KEY----- up to -----END PRIVATE KEY-----.",
        "commit 3eb6f2c9d1a04b7e8f5a6c3d2e1f0a9b8c7d6e5f, job 550e8400-e29b-41d4-a716-446655440000",
        "token = base64.b64encode(raw)",
        "connect(user=user, password=password)",
        "password: ${DB_PASSWORD_2}",
        "password: str",
        "secret: /run/secrets/db2",
        "PWD=/home/ada/shop2",
        "POSTGRES_PASSWORD=postgres pytest",
        "API_KEY=your-key-here",
        "The password is required. The secret is s3-backed. The key is `user_id`.",
        "The token is short-lived; see sk-learn-compatible-estimators-guide.",
        "https://user:password@example.org and http://localhost:3000/@ada",
        "Always pass `DEBUG=1` to it; run mysql -p shop and mkdir -p build2024.",
        "Log in to staging-db-01 on feature/oauth-2fa. The password rotated 2026-03-01T10:00Z.",
        '{"key": "claim_3eb6f2c9d1a04b7e", "session_id": "550e8400-e29b-41d4-a716-446655440000"}',
        "Wrap it in `<private>` tags. The log says: connect to <private> failed.",
    ],
)
def test_ordinary_text_is_kept_whole(text):
    assert redact(text) == (text, [])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ask <private>my doctor</private> first.", "Ask § first."),
        ("A <PRIVATE>b\n\n<private>c</private> d</PRIVATE> e", "A § e"),
        ("Ship it. <private> I never closed this", "Ship it. §"),
        ("<private>`a`</private>, <private>b</private>", "§, §"),
    ],
)
def test_a_private_passage_goes(text, expected):
    assert redact(text)[0] == expected.replace("§", "[redacted private passage]")


def test_lines_keep_their_numbers_when_a_passage_goes():
    lines = without_long_secrets("one\n<private>\ntwo\n</private>\nfive").split("\n")
    assert lines == ["one", "[redacted private passage]", "", "", "five"]


def test_the_vendors_rules_are_not_loaded_for_ordinary_text():
    text = f"mem_{HEX[:16]} in commit {HEX[:40]}, tests/test_v2_api.py, ghp_{TOKEN[:36]}"
    program = "import sys; from knowledge_kernel.protocol.redaction import redact; "
    program += "redact(sys.argv[1]); sys.exit('kingfisher_sdk' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program, text]).returncode == 0
