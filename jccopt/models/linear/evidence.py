"""What a fit can say for itself: what held-out patients said of its subgroups, and what its solver proved."""

from dataclasses import dataclass

from jccopt.core.text import counted, number


@dataclass(frozen=True)
class Candidate:
    """The best setting found for one number of clusters, judged on held-out folds."""

    n_clusters: int
    l1_budget: float
    auc: float
    stability: float  # the mean adjusted Rand index between the folds' clusters
    overlap: float | None = None  # only in files of format 1
    log_loss: float | None = None  # not in those

    def cells(self) -> list[str]:
        return [f"{self.n_clusters}", number(self.log_loss, ".4f"), f"{self.auc:.3f}", f"{self.stability:.2f}"]


@dataclass(frozen=True)
class Evidence:
    """The test of subgroups against the best single classifier with curves."""

    n_clusters: int
    log_loss: float
    single_log_loss: float
    z: float
    critical_z: float
    error_rate: float  # at the most

    @property
    def supports_subgroups(self) -> bool:
        return self.z > self.critical_z

    def sentence(self) -> str:
        verdict = "are supported" if self.supports_subgroups else "are not supported"
        return (
            f"Subgroups {verdict} by held-out patients. With {self.n_clusters} of them the log loss is "
            f"{self.log_loss:.4f}, against {self.single_log_loss:.4f} for the best single classifier with curves. "
            f"Lower is better. Their lead is z = {self.z:.2f} standard errors, and {self.critical_z:.2f} is needed, "
            f"which finds subgroups in under {self.error_rate:.0%} of the tables that have none."
        )


@dataclass(frozen=True)
class Proof:
    """How the exact solver ended, on the standardised features that tuning kept."""

    status: str
    objective: float
    lower_bound: float | None
    gap: float | None
    n_left_out: int  # clusters of the solution that took some patients, but under five

    def sentence(self) -> str:
        if self.status == "optimal":
            verdict = f"These weights are proved optimal, with an objective of {self.objective:.6g}"
        else:
            verdict = f"These weights are not proved optimal: their objective is {self.objective:.6g}"
        figures = f"status {self.status}, lower bound {number(self.lower_bound)}, gap {number(self.gap, '.2%')}"
        rest = f" The solution has {counted(self.n_left_out, 'more cluster')}, too small to show or use."
        return f"{verdict} ({figures}).{rest if self.n_left_out else ''}"
