from knowledge_kernel.workspace.git import Git, clone_command


def test_a_failure_of_git_comes_with_its_words(tmp_path, repository, refused):
    repository(tmp_path).init()
    assert "nowhere" in refused("git_failed", Git(tmp_path).run, "log", "nowhere").message


def test_a_missing_git_is_named(tmp_path, refused, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    refused("missing_git", clone_command, "a-url", tmp_path, None, ())
