# What is left out keeps its default. An edit takes effect when the operator runs `kk policy apply`.
profiles:
  code:
    checks: ["make lint"]

judges: ["/.ci/"]
