"""What a result file must hold."""

from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from jccopt.core.errors import require
from jccopt.core.problem import ADDED, TERMS, Outline, Solution, Terms
from jccopt.core.result import Progress, Result, Round, cluster_notes
from jccopt.tables.columns import Column
from jccopt.tables.encoding import TableEncoding
from jccopt.tables.origin import TableOrigin
from jccopt.tables.problems import StandardisedFeatures
from jccopt.tables.stored import STRICT, Grid, Vector

Count = Annotated[int, Field(ge=0, le=2**31)]


class StoredPreprocessing(BaseModel):
    model_config = STRICT
    origin: TableOrigin | None
    columns: list[Annotated[Column, Field(discriminator="kind")]]
    centre: Vector
    scale: Vector

    def restored(self, feature_names: list[str] | None) -> StandardisedFeatures:
        encoding = TableEncoding(self.columns)
        require(encoding.sources.features == feature_names, "columns and features")
        require(self.centre.size == self.scale.size == len(encoding.sources.features), "columns and scales")
        require((self.scale > 0).all(), "scales")
        return StandardisedFeatures(encoding, self.centre, self.scale, self.origin)


class StoredSettings(BaseModel):
    """Those of an outline, in its order, though another JSON tool may have sorted the keys or written 2 as 2.0."""

    model_config = STRICT
    n_clusters: PositiveInt
    l1_budget: float | tuple[float, ...]
    positive_weight: float | Literal["per row"]
    negative_weight: float | Literal["per row"]
    cohesion: float
    max_features: Count | None = None
    max_total_features: Count | None = None
    increasing: tuple[Count, ...] | None = None
    decreasing: tuple[Count, ...] | None = None
    min_cluster_size: Count | None = None
    together: Count | None = None  # of pairs
    apart: Count | None = None


class ResultFile(BaseModel):
    model_config = STRICT
    format: int
    written_by: str
    status: Literal["optimal", "converged", "time_limit", "iteration_limit", "interrupted", "infeasible"]
    objective: float | None  # this and the gap are for other readers; they follow from the terms and the bound
    gap: float | None
    terms: dict[str, float] | None
    lower_bound: float | None
    labels: list[Annotated[int, Field(ge=0, lt=2**31)]] | None
    coef: Grid | None
    intercept: Vector | None
    solver: str
    seconds: NonNegativeFloat
    nodes: NonNegativeInt | None
    root_bound: float | None
    notes: list[str]
    log: str | None
    feature_names: list[str] | None
    trace: list[Progress] | list[Round]
    n_positives: PositiveInt
    n_negatives: PositiveInt
    n_features: PositiveInt
    settings: StoredSettings
    routing_features: list[int] | None
    preprocessing: StoredPreprocessing | None
    warnings: list[str] = []  # of the command whose --json this is

    def result(self) -> Result:
        solution = self._solution()
        derived_notes = [] if solution is None else cluster_notes(solution)
        return Result(
            problem=None,
            solution=solution,
            status=self.status,
            solver=self.solver,
            seconds=self.seconds,
            trace=self.trace,
            lower_bound=self.lower_bound,
            nodes=self.nodes,
            root_bound=self.root_bound,
            log=self.log,
            routing_features=self.routing_features,
            remarks=[note for note in self.notes if note not in derived_notes],
            outline=self._outline(),
            terms=None
            if self.terms is None
            else Terms({name: self.terms[name] for name in (*TERMS, ADDED) if name in self.terms}),
        )

    def _outline(self) -> Outline:
        names = self.feature_names
        require(names is None or len(names) == self.n_features, "features and their names")
        signed = (*(self.settings.increasing or ()), *(self.settings.decreasing or ()))
        require(all(feature < self.n_features for feature in signed), "features and their signs")
        outline = Outline(
            n_positives=self.n_positives,
            n_negatives=self.n_negatives,
            n_features=self.n_features,
            settings=self.settings.model_dump(exclude_none=True),
            feature_names=None if names is None else tuple(names),
            preprocessing=None if self.preprocessing is None else self.preprocessing.restored(names),
        )
        outline.columns(self.routing_features)  # refuses a position that is no feature's
        return outline

    def _solution(self) -> Solution | None:
        if self.labels is None or self.coef is None or self.intercept is None:
            parts = (self.labels, self.coef, self.intercept, self.terms)
            require(all(part is None for part in parts), "solution's parts")
            return None
        n_clusters = self.intercept.size
        require(self.coef.shape == (self.settings.n_clusters, self.n_features), "weights and sizes")
        require(len(self.coef) == n_clusters, "weights and intercepts")
        require(len(self.labels) == self.n_positives and max(self.labels) < n_clusters, "labels and clusters")
        own_terms = {name: term for name, term in (self.terms or {}).items() if name != ADDED}
        require(set(own_terms) == set(TERMS) and min(own_terms.values()) >= 0, "terms")
        return Solution(np.array(self.labels, np.intp), self.coef, self.intercept)
