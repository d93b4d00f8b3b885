"""How much harm a change can do."""

from collections.abc import Iterable
from typing import Literal, get_args

# From least to most. `disruptive` is a restart with downtime; in an `outage`, something stops serving.
Risk = Literal["none", "routine", "disruptive", "outage", "irreversible", "data-loss"]
RISKS: tuple[Risk, ...] = get_args(Risk)


def worst(risks: Iterable[Risk]) -> Risk:
    return max(risks, key=RISKS.index, default="none")
