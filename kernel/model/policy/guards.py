"""The paths that are guarded unless a policy says otherwise, and those that always are."""

POLICY_FILE, SETTINGS_FILE = ".kk/policy.yaml", ".kk/config.toml"

HUMAN_GATE = (
    *(".env", ".env.*", "!.env.example", "!.env.sample", "!.env.template"),
    *("/secrets/", "/reports/final/"),
)
IMMUTABLE = ("/data/raw/", "/materials/raw/")

# No policy can waive these, or an agent could talk the next policy into anything.
KERNELS_OWN = (f"/{POLICY_FILE}", f"/{SETTINGS_FILE}")
UNTOUCHABLE = ("/.kk/store/", "/.git/kk/")
