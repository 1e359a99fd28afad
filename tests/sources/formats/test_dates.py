from datetime import UTC, datetime, timedelta

import pytest

from knowledge_kernel.ontology.dates import date_order, parse_time
from knowledge_kernel.protocol.errors import KernelError


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-31T14:00:00Z",
        "2024-03-31 14:00",
        "2024-03-31T19:30+0530",
        "2024/3/31 16:00 UTC+2",
        "31/03/2024 14:00",
        "3/31/2024 2:00 PM",
        "31.3.2024 16:00 CEST",
        "Sun, 31 Mar 2024 15:00:00 +0100",
        "March 31st, 2024 7am PDT",
        "2024年3月31日 14:00",
        "２０２４-０３-３１ 14:00",
        "1711893600",
        "1711893600000",
    ],
)
def test_spellings_of_one_moment_agree(text):
    assert parse_time(text) == datetime(2024, 3, 31, 14, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "code"),
    [
        *((text, "ambiguous_date") for text in ("01/02/2024", "1/2/24", "2024-03-31 14:00 IST")),
        *((text, "invalid_date") for text in ("", "monday", "14:00", "45000", "2024-02-30")),
        ("2024-13-01", "invalid_date"),
        ("31 March", "invalid_date"),
    ],
)
def test_nothing_is_guessed(text, code):
    with pytest.raises(KernelError) as refusal:
        parse_time(text)
    assert refusal.value.code == code


def test_one_clear_date_settles_the_order_of_its_file():
    order = date_order(["01/02/2024", "31/03/2024"])
    assert parse_time("01/02/2024", order=order) == datetime(2024, 2, 1, tzinfo=UTC)
    assert date_order(["31/03/2024", "03/31/2024"]) is None


def test_relative_times_count_back_from_now_and_are_refused_in_files():
    before = datetime.now(UTC)
    assert before <= parse_time("3 days ago") + timedelta(days=3) <= datetime.now(UTC)
    with pytest.raises(KernelError, match="invalid_date"):
        parse_time("yesterday", relative=False)
