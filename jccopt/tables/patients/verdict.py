"""From the evidence on each column to the one that marks the patients, or to a question; see docs/patients.md."""

from collections.abc import Collection, Mapping

from jccopt.core.errors import InputError
from jccopt.core.text import counted, listed
from jccopt.tables.patients.candidate import Candidate
from jccopt.tables.patients.evidence import Evidence
from jccopt.tables.patients.names import may_name_patient, names_patient

# A measurement that a few patients share marks them too, with a few values fewer than their identifier has.
SAME_PEOPLE_RATIO = 1.1
# Judgements.
MOST_LEVELS_OF_SITES = 2  # constant categories that a hierarchy explains, as of wards in buildings in hospitals
SHOWN_COLUMNS = 3


def patient_key(heard: Mapping[Candidate, Evidence], dropped: Collection[Candidate], may_ask: bool) -> Candidate | None:
    """The column that marks people, if there is one."""
    taken = [key for key, evidence in heard.items() if _marks_people(key, evidence)]
    doubtful = [key for key, evidence in heard.items() if key not in taken and _may_mark_people(key, evidence)]
    # Keeping a site's rows together costs little, and the user has said that it is no feature.
    taken += [key for key in doubtful if key in dropped and heard[key].is_strong]
    doubtful = [key for key in doubtful if key not in dropped]

    best = _of_people(taken, heard) if taken else None
    if best is not None:  # it may be a stay, of a patient with many rows
        rivals = [key for key in doubtful if heard[key].is_strong and heard[key].holds_something_exactly]
        coarser = [key for key in rivals if SAME_PEOPLE_RATIO * key.n_groups < best.n_groups]
        doubtful = [] if names_patient(best.name) else coarser
    if doubtful and may_ask:
        raise _question(sorted(doubtful, key=lambda key: key.n_groups), heard)
    return best


def is_named_patient(key: Candidate) -> bool:
    return key.is_label and key.has_several_values and int(key.sizes.max()) > 1 and may_name_patient(key.name)


def _marks_people(key: Candidate, evidence: Evidence) -> bool:
    """Whether no site or code would look like this."""
    if is_named_patient(key):
        return names_patient(key.name) or key.has_few_rows_per_value or _may_mark_people(key, evidence)
    # A derived number, such as the body mass index, ties just where its inputs do. The outcome does not follow.
    if not (key.is_label or evidence.is_outcome_alike):
        return False
    if evidence.is_outcome_constant and key.has_few_rows_per_value:
        return True
    if evidence.sex_or_age_varies:
        return False
    if evidence.is_sex_or_age_constant:  # as it is for a first name, so a text needs another sign
        return not key.is_text or len(evidence.constant) > 1 or evidence.is_strong
    return key.has_few_rows_per_value and evidence.are_most_alike and bool(evidence.constant)


def _may_mark_people(key: Candidate, evidence: Evidence) -> bool:
    if not key.is_label:
        return False
    if evidence.is_strong:
        return True
    if evidence.sex_or_age_varies:
        return False
    if any(column.is_measurement for column in evidence.constant):
        return True
    n_explained = 0 if evidence.is_outcome_alike else MOST_LEVELS_OF_SITES
    return key.has_few_rows_per_value and len(evidence.constant) > n_explained


def _of_people(keys: list[Candidate], heard: Mapping[Candidate, Evidence]) -> Candidate:
    """Of identifiers, the coarsest: a finer one marks stays. A key that holds nothing exactly mixes patients."""

    def merit(key: Candidate) -> tuple[bool, bool]:
        return key.is_label, heard[key].holds_something_exactly or is_named_patient(key)

    best_merit = max(map(merit, keys))
    keys = [key for key in keys if merit(key) == best_merit]
    fewest = min(key.n_groups for key in keys)
    equals = [key for key in keys if key.n_groups <= SAME_PEOPLE_RATIO * fewest]
    return max(equals, key=lambda key: (is_named_patient(key), key.n_groups))


def likeness(evidence: Evidence) -> str:
    """What the rows with the same value do."""
    names = [repr(column.name) for column in evidence.constant]
    if evidence.is_outcome_constant:
        names.insert(0, "the outcome")
    return f"agree in {listed(names, SHOWN_COLUMNS)}" if names else "are alike in most columns"


def _question(doubtful: list[Candidate], heard: Mapping[Candidate, Evidence]) -> InputError:
    first, *others = doubtful
    rivals = [f"{key.name!r} with {key.n_values:,}" for key in others]
    return InputError(
        f"Is {first.name!r} the patient? It has {counted(first.n_values, 'value')}, and rows with the same one "
        f"{likeness(heard[first])}, as they would for a patient but also for a site. "
        + (f"The same goes for {listed(rivals, SHOWN_COLUMNS)}. " if rivals else "")
        + "Name the patient, and not the stay, with --group (groups=). If there is none, learn from such a column "
        "with --keep (keep=), or leave it out with --drop."
    )
