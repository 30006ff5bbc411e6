"""What a fit can say for itself: what held-out patients said of its subgroups, and what its solver proved."""

import math
from dataclasses import dataclass
from statistics import NormalDist

from jccopt.core.text import counted, number
from jccopt.validation.evidence import Lead

MOST_AUTO_CLUSTERS = 8
ERROR_RATE = 0.05  # of reporting subgroups where there are none
CRITICAL_Z = NormalDist().inv_cdf(1 - ERROR_RATE)
# Two nearly equal models can differ by many standard errors and by nothing that matters. So the likelihood ratio must
# be large too. Under the other model it exceeds 1/α with a chance of at most α, which the counts share.
CRITICAL_GAIN = math.log((MOST_AUTO_CLUSTERS - 1) / ERROR_RATE)


def is_convincing(lead: Lead) -> bool:
    return lead.z > CRITICAL_Z and lead.gain > CRITICAL_GAIN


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
    z: float  # the lead in standard errors
    gain: float  # the lead summed over the patients

    @property
    def supports_subgroups(self) -> bool:
        return is_convincing(Lead(self.z, self.gain))

    def sentence(self) -> str:
        verdict = "support" if self.supports_subgroups else "do not support"
        return (
            f"Held-out patients {verdict} subgroups. With {self.n_clusters} the log loss is {self.log_loss:.4f}, and "
            f"with the best single classifier with curves {self.single_log_loss:.4f}; lower is better. That is a lead "
            f"of {self.z:.2f} standard errors, and of {self.gain:.1f} summed over the patients. The test needs "
            f"{CRITICAL_Z:.2f} and {CRITICAL_GAIN:.1f}, which under {ERROR_RATE:.0%} of tables without subgroups reach."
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
