"""The specification: which files hold what, and what the outcome is."""

import re
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, model_validator

from jccopt.core import checks
from jccopt.core.files import reading
from jccopt.io.config import read_toml
from jccopt.io.files import validated
from jccopt.tables.stored import STRICT


def _as_texts(value: Any) -> Any:
    return [str(each) if type(each) is int else each for each in (value if isinstance(value, list) else [value])]


def _checked_horizon(text: str) -> str:
    if not re.fullmatch(r"[1-9]\d{0,3} (day|week|month|year)s?", text):
        raise ValueError('write it as "1 year", "6 months", "2 weeks" or "30 days"')
    return text


Texts = Annotated[list[str], BeforeValidator(_as_texts)]
Summary = Literal["count", "mean", "days", "current", "ever"]


class _Section(BaseModel):
    model_config = STRICT


class Match(_Section):
    """The events with one of these codes or labels, in which * stands for any text; of one `source`, or of all."""

    codes: Texts = []
    labels: Texts = []
    source: str | None = None

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not (self.codes or self.labels or self.source):
            raise ValueError("give codes, labels or a source")
        return self


class Join(_Section):
    path: Texts
    on: Texts = Field(min_length=1)


class Families(_Section):
    path: str
    code: str = "code"
    family: str = "family"


class _File(_Section):
    path: Texts = Field(min_length=1)
    patient: str
    date_order: Literal["dmy", "mdy"] | None = None


class Source(_File):
    name: str = ""
    time: str
    code: Texts = Field(min_length=1)
    label: str | None = None
    value: str | None = None
    end: str | None = None
    visit: str | None = None
    join: list[Join] = []
    where: dict[str, Texts] = {}
    prefix: int | None = Field(None, gt=0)
    families: Families | None = None
    summaries: list[Summary] | None = None
    undated: Literal["error", "drop", "static"] = "error"
    optional: bool = False  # its files may be absent

    @property
    def chosen_summaries(self) -> list[Summary]:
        return (
            list(dict.fromkeys(self.summaries))
            if self.summaries is not None
            else ["count", "mean"]
            if self.value
            else ["count"]
        )

    @model_validator(mode="after")
    def _has_its_columns(self) -> Self:
        for summary, column in (("mean", "value"), ("days", "end")):
            if summary in self.chosen_summaries and getattr(self, column) is None:
                raise ValueError(f"the summary {summary} needs the column `{column}`")
        return self


class Patients(_File):
    birth: str | None = None
    age: str | None = None
    age_year: str | None = None  # the year in which the patient had that age
    death: str | None = None
    facts: Texts = []

    @model_validator(mode="after")
    def _dates_its_age(self) -> Self:
        if (self.age is None) != (self.age_year is None):
            raise ValueError("age and age_year go together; an age without its date can be listed under facts")
        return self


class Attribution(Match):
    alpha: float = Field(1e-4, gt=0, lt=1)


class Outcome(Match):
    policy: Literal["index", "matched", "paper", "after"] | None = None
    index_date: date | None = None
    first_year: int | None = Field(None, ge=1000, le=9999)
    after: Match | None = None
    horizon: Annotated[str, AfterValidator(_checked_horizon)] = "1 year"
    data_end: date | None = None
    attributed_to: Attribution | None = None

    @property
    def chosen_policy(self) -> str:
        return self.policy or ("index" if self.index_date else "after" if self.after else "matched")

    @model_validator(mode="after")
    def _fits_its_policy(self) -> Self:
        for policy, key in (("index", "index_date"), ("after", "after")):
            if (self.chosen_policy == policy) != (getattr(self, key) is not None):
                raise ValueError(f"{key} goes with the policy {policy!r}, and only with it")
        return self


class Triplets(_Section):
    diagnosis: Match
    procedure: Match
    department: Match


class Features(_Section):
    earlier: Literal["sum", "mean"] = "sum"
    min_share: float = Field(default=0.01, ge=0, le=1)
    triplets: Triplets | None = None
    diabetes_types: str | None = None  # the source of ICD-9 codes
    target_date: bool = False


class Spec(_Section):
    events: list[Source] = Field(min_length=1)
    patients: Patients | None = None
    birth: Match | None = None
    death: Match | None = None
    cohort: Match | None = None
    outcome: Outcome
    features: Features = Features()

    @property
    def matches(self) -> list[Match]:
        own = self.birth, self.death, self.cohort, self.outcome, self.outcome.after, self.outcome.attributed_to
        return [each for each in (*own, *dict(self.features.triplets or {}).values()) if each]

    @model_validator(mode="after")
    def _names_its_sources(self) -> Self:
        names: list[str] = []
        for source in self.events:
            source.name = source.name or Path(source.path[0]).name.partition(".")[0].strip("*") or "events"
            if source.name in names:
                raise ValueError(f"two sources are named {source.name!r}; give each a name")
            names.append(source.name)
        for name in filter(None, [self.features.diabetes_types, *(each.source for each in self.matches)]):
            checks.choice("source", name, names)
        return self


def bundled_specs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).with_name("specs").glob("*.toml"))}


def load_spec(source: str | Path | Mapping[str, Any]) -> tuple[Spec, Path]:
    """From a file, a bundled spec's name or a mapping; with the folder that its paths start from."""
    if isinstance(source, Mapping):
        return validated(Spec, dict(source)), Path()
    is_bundled = str(source) in bundled_specs() and not Path(source).is_file()
    with reading(source):
        spec = validated(Spec, read_toml(bundled_specs()[str(source)] if is_bundled else source))
    return spec, Path() if is_bundled else Path(source).parent
