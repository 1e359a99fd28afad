# An edit takes effect when the operator runs `kk policy apply`.
# Paths are patterns as in .gitignore, in any letter case.

# Every context pack opens with these.
project:
  goal: ""
  decisions: []

# What each type of task may change. A type that is not here waits for a person's triage.
# A route may also say `plan_required: true`.
routes:
  general:
    outputs: ["**"]
  code:
    outputs: ["**"]
    profile: code
  docs:
    outputs: ["*.md", "*.mdx", "*.rst", "*.adoc", "*.txt", "docs/", "doc/", "README*", "CHANGELOG*", "mkdocs.yml"]
    profile: docs
  research:
    outputs: ["*.md", "*.mdx", "*.rst", "*.adoc", "*.txt", "docs/", "doc/", "notes/", "knowledge/", "materials/", "research/", "reports/", "notebooks/", "scripts/", "data/", "outputs/", "*.csv", "*.ipynb", "*.bib"]
    profile: research

# What a route's tasks must pass beside their own checks, such as checks: ["pytest -q"].
# A profile may also set check_required, human_gate and timeout_seconds.
profiles:
  code:
    checks: []
  docs:
    checks: []
  research:
    checks: []

# Work is verified only if it passes by its judges as they stood when it began. Tests, test
# configuration and the scripts that checks name are judges; name others here, such as "/golden/".
judges: []

write:
  # Only with the operator's approval. That always holds for this file too.
  human_gate: [".env", ".env.*", "!.env.example", "!.env.sample", "!.env.template", "/secrets/", "/reports/final/"]
  immutable: ["/data/raw/", "/materials/raw/"]
  # Outside a task, a path in none of these three lists is unclassified.
  allowed: ["/src/", "/tests/", "/docs/", "/scripts/", "/outputs/", "*.md"]

read:
  context: ["AGENTS.md", "README.md"]
  # Cold storage is never imported.
  cold: ["/archive/"]

# Offered to each task that they suit, such as
# - {id: reviewer, kind: subagent, task_fit: [code], description: Reads the diff.}
tools: []
dispatch_order: ["branch_builder", "orchestrator", "subagent", "mcp", "skill", "script", "human_gate"]

runs:
  lease_seconds: 14400
  retries: 3
  backoff_seconds: 30
  # How long finished work stays in recall.
  retention_days: 30

messages:
  # When true, a message whose type has no contract is dropped.
  strict: false

# Each layer is allow, ask (the operator approves it for one run) or deny.
capabilities:
  read: allow
  propose_patch: allow
  execute: allow
  network: ask
  credential: ask
  sync_back: allow
  # A name covers its subdomains; an address range is written 10.0.0.0/8.
  allowed_hosts: []
  blocked_hosts: []
