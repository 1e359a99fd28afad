# An edit takes effect when the operator runs `kk policy apply`.
# Paths are patterns as in .gitignore, in any letter case.

# The commands that run this project's tests. Every change is judged by them.
tests:
  - "PYTHONPATH=src python -m unittest discover -s tests"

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
# With `check_required: true`, a task that would end as unverified is refused.
# With `human_gate: true`, the operator reviews the work before it completes.
# `timeout_seconds` limits each check and test command, and is 600 by default.
profiles:
  code:
    checks: []
  docs:
    checks: []
  research:
    checks: []

# Work is verified only if it passes the tests as they stood when it began. Test files, their data
# and settings, and the scripts that commands name are known. Name any others, such as "/answers/".
# A pattern that starts with ! takes a usual one away.
judges: []

write:
  # Only with the operator's approval. That always holds for this file too.
  human_gate: [".env", ".env.*", "!.env.example", "!.env.sample", "!.env.template", "/secrets/", "/reports/final/"]
  immutable: ["/data/raw/", "/materials/raw/"]
  # Outside a task, a path in none of these three lists is unclassified.
  allowed: ["/src/", "/tests/", "/docs/", "/scripts/", "/outputs/", "*.md"]

read:
  # Every context pack points to these files.
  context: ["AGENTS.md", "README.md"]
  # Cold storage is never imported.
  cold: ["/archive/"]

# Offered to each task that they suit, such as
# - {id: reviewer, kind: subagent, task_fit: [code], description: Reads the diff.}
tools: []
# A kind of tool that is left out here is not offered.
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
  # Fetching and reading the project's files.
  read: allow
  # Writing a mirror's file, and making a plan.
  propose_patch: allow
  # Running commands and checks.
  execute: allow
  # Fetching a URL or a repository.
  network: ask
  # Using a leased secret, or fetching a file such as .env.
  credential: ask
  # Applying a plan, and rolling it back.
  sync_back: allow
  # A name covers its subdomains, and an address range is written 10.0.0.0/8.
  # If allowed_hosts is not empty, nothing else may be fetched from.
  allowed_hosts: []
  blocked_hosts: []
  # When true, a mirror that declares no check cannot offer its last command as one.
  declared_checks_only: false
