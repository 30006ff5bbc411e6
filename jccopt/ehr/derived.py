"""Histories made from others: the paper's triplets and its four types of diabetes."""

import re

import numpy as np
import pandas as pd

from jccopt.core.errors import InputError
from jccopt.ehr.families import Families
from jccopt.ehr.records import ALWAYS, Events, Records
from jccopt.ehr.spec import Match, Triplets
from jccopt.ehr.summaries import History, is_past

DIABETES = [f"type {kind} diabetes{control}" for control in ("", ", uncontrolled") for kind in ("II", "I")]


def diabetes_types(events: Events, target: np.ndarray) -> History:
    """By the fifth digit of ICD-9 250.xx, with or without its point."""
    found = [re.search(r"(?:^|[:/])250\.?\d([0-3])$", code) for code in events.codes]
    kind = np.array([int(each[1]) if each else -1 for each in found], np.int32)[events.entry]
    rows = is_past(events, target) & (kind >= 0) & (events.day != ALWAYS)
    return History(
        "diabetes types", ["count"], list("0123"), DIABETES, events.patient[rows], events.day[rows], kind[rows]
    )


def triplets(spec: Triplets, records: Records, families: list[Families], target: np.ndarray) -> History:
    """Each diagnosis with each procedure, or none, and the department of its visit; without visits, of its day."""
    parts = {role: _part(match, role, records, families, target) for role, match in spec}
    keys = ["patient", "visit" if all("visit" in frame for frame, _ in parts.values()) else "day"]
    joined = parts["diagnosis"][0].sort_values("day").drop_duplicates([*keys, "diagnosis"])
    for role in ("procedure", "department"):
        joined = joined.merge(parts[role][0][[*keys, role]].drop_duplicates(), on=keys, how="left")
    roles, family = np.unique(joined[list(parts)].fillna(-1).to_numpy(np.int32), axis=0, return_inverse=True)
    absent = ("", "no procedure", "no department")
    triplet_keys, words = (
        [
            joiner.join(
                none if at < 0 else getattr(own, field)[at]
                for at, (_, own), none in zip(row, parts.values(), absent, strict=True)
            )
            for row in roles.tolist()
        ]
        for field, joiner in (("keys", "|"), ("words", " + "))
    )
    return History(
        "triplets",
        ["count"],
        triplet_keys,
        words,
        joined["patient"].to_numpy(),
        joined["day"].to_numpy(),
        family.astype(np.int32),
    )


def _part(
    match: Match, role: str, records: Records, families: list[Families], target: np.ndarray
) -> tuple[pd.DataFrame, Families]:
    names = [events.source.name for events in records.sources]
    if match.source is None and len(names) > 1:
        raise InputError(f"The triplets' {role} needs a source.")
    position = names.index(match.source or names[0])
    events, own = records.sources[position], families[position]
    rows = is_past(events, target) & events.matching(match)[events.entry] & (events.day != ALWAYS)
    frame = pd.DataFrame(
        {"patient": events.patient[rows], "day": events.day[rows], role: own.of_entry[events.entry[rows]]}
    )
    if events.visit is not None:  # an event without a visit belongs with the others of its day
        frame["visit"] = np.where(events.visit[rows] >= 0, events.visit[rows], frame["day"] + ALWAYS)
    return frame, own
