"""Events and patients as arrays of small integers."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from jccopt.ehr.spec import Match, Source, Spec
from jccopt.tables.labels import fold

EPOCH_YEAR = 1970  # days count from its 1 January, as NumPy's do
DAYS_PER_YEAR = 365.2425  # the Gregorian calendar's mean
NEVER = 10**8  # a day after every date, with room in 32 bits for sums of days
ALWAYS = -NEVER  # the day of a static fact


@dataclass
class Events:
    """One source's events. `entry` numbers the distinct pairs of code and label."""

    source: Source
    codes: list[str]
    labels: list[str]
    patient: np.ndarray
    day: np.ndarray
    entry: np.ndarray
    end: np.ndarray | None = None  # NEVER if it goes on
    value: np.ndarray | None = None
    visit: np.ndarray | None = None

    def matching(self, match: Match) -> np.ndarray:
        """Which entries match."""
        is_match = np.full(len(self.codes), not (match.codes or match.labels))
        for patterns, texts in ((match.codes, self.codes), (match.labels, self.labels)):
            if patterns:
                pattern = re.compile(wildcard_pattern(patterns))
                is_match |= np.array([bool(pattern.fullmatch(fold(text))) for text in texts], bool)
        return is_match & (match.source in (None, self.source.name))


@dataclass
class Records:
    """All that was read. A patient's number is their position in `patients`, `birth`, `death` and `facts`."""

    patients: pa.Array  # their identifiers
    sources: list[Events]
    birth: np.ndarray  # NEVER if unknown, like death
    death: np.ndarray
    facts: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)

    def matching(self, match: Match) -> Iterator[tuple[Events, np.ndarray]]:
        """Each source with the positions of its matching events."""
        for events in self.sources:
            is_match = events.matching(match)
            if is_match.any():
                yield events, np.flatnonzero(is_match[events.entry])

    def unmatched(self, spec: Spec) -> list[str]:
        """A note for each code or label in the spec that no event has: it may be misspelt."""
        notes = []
        for match in spec.matches:
            singles = [(code, Match(source=match.source, codes=[code])) for code in match.codes]
            singles += [(label, Match(source=match.source, labels=[label])) for label in match.labels]
            for text, single in singles:
                if not any(events.matching(single).any() for events in self.sources):
                    notes.append(f"No event matches {text!r}.")
        return notes

    def first_day(self, match: Match) -> np.ndarray:
        """Each patient's first day with a matching event, or NEVER."""
        first = np.full(len(self.patients), NEVER, np.int32)
        for events, rows in self.matching(match):
            np.minimum.at(first, events.patient[rows], events.day[rows])
        return first


def wildcard_pattern(patterns: Sequence[str]) -> str:
    """A regular expression for folded text that fits any of the patterns, in which * stands for any text."""
    return "|".join(".*".join(map(re.escape, fold(pattern).split("*"))) for pattern in patterns)
