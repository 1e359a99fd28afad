from datetime import UTC, datetime

import pytest

from knowledge_kernel.recall.question import named_period

WEDNESDAY = datetime(2024, 5, 15, 9, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("query", "first_day", "days"),
    [
        ("on 3rd of March, 2021?", "2021-03-03", 1),
        ("Sept. 9 2021", "2021-09-09", 1),
        ("at 2021-03-03T10:00", "2021-03-03", 1),
        ("in February 2020", "2020-02-01", 29),
        ("back in June", "2024-06-01", 30),
        ("during 2019", "2019-01-01", 365),
        ("yesterday", "2024-05-14", 1),
        ("last Wednesday", "2024-05-08", 1),
        ("two weeks ago", "2024-04-28", 7),
    ],
)
def test_a_period_is_read(query, first_day, days):
    period = named_period(query, WEDNESDAY)
    assert (f"{period.start:%F}", (period.end - period.start).days) == (first_day, days)


@pytest.mark.parametrize(
    "query", ["may I?", "port 2021", "CVE-2021-44228", "31 February", "3/4/21"]
)
def test_other_text_is_no_period(query):
    assert named_period(query, WEDNESDAY) is None
