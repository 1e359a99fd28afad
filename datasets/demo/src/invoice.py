"""Invoice arithmetic. Every amount is a whole number of cents."""

from collections import Counter
from dataclasses import dataclass


@dataclass(frozen=True)
class Line:
    title: str
    unit_cents: int
    quantity: int = 1
    tax_percent: int = 7


def net(lines: list[Line]) -> int:
    return sum(line.unit_cents * line.quantity for line in lines)


def tax(lines: list[Line]) -> int:
    """The tax, rounded half up once for each rate and not for each line."""
    net_by_rate: Counter[int] = Counter()
    for line in lines:
        net_by_rate[line.tax_percent] += line.unit_cents * line.quantity
    return sum((cents * percent + 50) // 100 for percent, cents in net_by_rate.items())


def total(lines: list[Line]) -> int:
    return net(lines) + tax(lines)
