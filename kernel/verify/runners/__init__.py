"""Test runners: how a project runs its tests, and what each test did.

This package is imported at every commit, so it loads neither Pydantic nor the store.
"""

from .discovery import find_test_commands
from .inline import with_old_tests
from .known import (
    commands_for,
    instrument,
    is_narrowable,
    read_results,
    repeat_command,
    runners_in,
    tests_standing_for,
)
from .results import Report, TestResult

__all__ = [
    "Report",
    "TestResult",
    "commands_for",
    "find_test_commands",
    "instrument",
    "is_narrowable",
    "read_results",
    "repeat_command",
    "runners_in",
    "tests_standing_for",
    "with_old_tests",
]
