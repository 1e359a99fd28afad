import os

from knowledge_kernel.protocol.user import user_name


def test_a_user_id_that_has_no_name_is_called_unknown(monkeypatch):
    for variable in ("LOGNAME", "USER", "LNAME", "USERNAME"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setattr(os, "getuid", lambda: 1_999_999_999)
    assert user_name() == "unknown"
