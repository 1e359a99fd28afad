import os
import subprocess
import sys
from pathlib import Path

import pytest


def test_the_document_lists_what_the_token_may_run(served):
    document = served.request("/api/openapi.json", served.issue("reader"), method="GET").json()
    assert "/api/recall" in document["paths"]
    assert "/api/remember" not in document["paths"]
    body = document["paths"]["/api/recall"]["post"]["requestBody"]["content"]["application/json"]
    assert document["components"]["schemas"][body["schema"]["$ref"].split("/")[-1]]["required"] == [
        "query"
    ]


@pytest.mark.slow
def test_schemathesis_finds_no_server_error_and_no_reply_off_its_schema(served, tmp_path):
    issued = served.issue()
    document = served.request("/api/openapi.json", issued, method="GET")
    (tmp_path / "openapi.json").write_bytes(document.content)
    checks = "not_a_server_error,status_code_conformance,content_type_conformance"
    phases = os.environ.get("FUZZ_PHASES", "coverage,fuzzing")
    command = [
        *(sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()"),
        *("run", "openapi.json", "--url", served.url, "--no-color"),
        *("--header", f"Authorization: Bearer {issued.token}"),
        *("--checks", f"{checks},response_schema_conformance", "--phases", phases),
        *("--max-examples", os.environ.get("FUZZ_EXAMPLES", "10"), "--request-timeout", "300"),
        *("--generation-deterministic", "--suppress-health-check", "all"),
    ]
    env = {**os.environ, "NO_PROXY": "127.0.0.1", "KK_URL": served.url, "KK_TOKEN": issued.token}
    env |= {"SCHEMATHESIS_HOOKS": "real_ids", "PYTHONPATH": str(Path(__file__).parent)}
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    print(done.stdout[-20_000:], done.stderr)
    assert done.returncode == 0
    assert f"Tested: {len(document.json()['paths'])}" in done.stdout
