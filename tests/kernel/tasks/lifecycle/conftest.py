import pytest


@pytest.fixture
def root(root, without_embeddings):
    """No gate depends on embeddings."""
    return without_embeddings(root)


@pytest.fixture
def write(root):
    def write(path, text="content\n"):
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)

    return write


@pytest.fixture
def begin(kk):
    """Creates and starts a task, and gives its id."""
    return lambda title="Do it", **terms: kk.task.start(kk.task.create(title, **terms).id).id


@pytest.fixture
def finish(kk):
    return lambda id: kk.task.complete(id, summary="Done.")


@pytest.fixture
def stopped(finish, refused):
    """Completion is refused by exactly these gates; gives the error."""

    def stopped(id, *gates):
        error = refused("completion_refused", finish, id)
        assert sorted(gate["name"] for gate in error.details["gates"]) == sorted(gates), error
        return error

    return stopped


@pytest.fixture
def enact(operator, write):
    """Puts a policy in force."""

    def enact(text):
        write(".kk/policy.yaml", text)
        return operator.policy.apply()

    return enact
