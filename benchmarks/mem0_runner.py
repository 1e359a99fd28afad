"""Runs mem0 for the benchmarks. Use the Python of an environment of its own:

    python -m venv /some/where && /some/where/bin/pip install mem0ai sentence-transformers

It reads {"texts", "queries"} on standard input. mem0 gets the same embedding model, its default
local Qdrant store, no language model (infer=False) and no telemetry.
"""

import json
import os
import sys
import tempfile
import time


def main(folder):
    os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=folder)
    from mem0 import Memory

    given = json.load(sys.stdin)
    model = {"model": "sentence-transformers/all-MiniLM-L6-v2", "embedding_dims": 384}
    store = {"path": f"{folder}/qdrant", "embedding_model_dims": 384, "on_disk": True}
    memory = Memory.from_config(
        {
            "embedder": {"provider": "huggingface", "config": model},
            "vector_store": {"provider": "qdrant", "config": store},
            # It builds a client for a language model even though it never calls one.
            "llm": {"provider": "openai", "config": {"api_key": "unused"}},
            "history_db_path": f"{folder}/history.db",
        }
    )
    started = time.perf_counter()
    for place, text in enumerate(given["texts"]):
        memory.add(text, user_id="benchmark", metadata={"place": place}, infer=False)
    import_seconds = time.perf_counter() - started
    rankings, seconds = [], []
    for query in given["queries"]:
        started = time.perf_counter()
        found = memory.search(query, filters={"user_id": "benchmark"}, top_k=10)["results"]
        seconds.append(time.perf_counter() - started)
        rankings.append([hit["metadata"]["place"] for hit in found])
    print(json.dumps({"rankings": rankings, "seconds": seconds, "import_seconds": import_seconds}))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch)
