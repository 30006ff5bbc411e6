"""The paper's three classifiers on its three feature sets, as one estimator."""

from collections.abc import Sequence
from typing import Any

from jccopt.core import checks
from jccopt.models.base import RiskClassifier
from jccopt.models.black_box import BlackBox
from jccopt.models.inputs import seeded
from jccopt.models.moments.fitted import MomentRisk
from jccopt.models.moments.fitting import MomentSettings, fit_moments
from jccopt.models.moments.heads import HEADS
from jccopt.models.moments.kernel import DEFAULT_FEATURES, MOST_ORDER
from jccopt.validation.held_out import HeldOut
from jccopt.validation.sample import TrainingSample

ORDERS = (1, 2, 3, 5, 8, 13, 20)  # a judgement: steps of about 60%, up to the default number of weights


class MomentClassifier(RiskClassifier):
    """Score a row by head(m_1, …, m_order), where m_k = Σ_j α_j^k·p_j are the moments of `MomentKernel`.

    The weights α are selected again inside each of the folds that choose the order and calibrate the risk.

    Parameters
    ----------
    head : {"logistic", "mlp", "rusboost"}, default "logistic"
        The classifier. Only the logistic one can be explained and saved.
    features : {"moments", "selected", "all"}, default "moments"
        What the head sees: the moments, the features that HSIC Lasso selects, or every feature.
    order : int or "auto", default "auto"
        The number of moments. "auto" tries orders from 1 to 20 until the held-out AUC stops rising.
    n_features : int, default 20
        The most features that HSIC Lasso selects.
    block_size : int, optional
        That of `HSICLasso`. By default it uses the full estimator.
    pos_label : optional
        The positive class. By default 1 or True, else the rarer class.
    n_jobs : int, optional
        The number of folds to fit at once; −1 uses every core.
    random_state : int or None, default 0
        The seed of the folds and the head.

    Attributes
    ----------
    order_ : int or None
        The number of moments, or None if the head sees features.
    model_ : MomentRisk or BlackBox
        The head, with its inputs and its calibration.
    """

    counts_rows = True  # HSIC Lasso and RUSBoost take no weights

    def __init__(
        self,
        head: str = "logistic",
        features: str = "moments",
        *,
        order: int | str = "auto",
        n_features: int = DEFAULT_FEATURES,
        block_size: int | None = None,
        pos_label: Any = None,
        n_jobs: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.head = head
        self.features = features
        self.order = order
        self.n_features = n_features
        self.block_size = block_size
        self.pos_label = pos_label
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _fit(self, sample: TrainingSample) -> tuple[BlackBox | MomentRisk, HeldOut]:
        model, best = fit_moments(sample, self._checked_settings(), seeded(self.random_state))
        self.order_ = best.setting
        return model, best.held_out

    def _checked_settings(self) -> MomentSettings:
        head = checks.choice("head", self.head, HEADS)
        features = checks.choice("feature set", self.features, ("moments", "selected", "all"))
        orders: Sequence[int] = ORDERS
        if self.order != "auto":
            orders = [checks.integer('order, unless "auto",', self.order, 1, MOST_ORDER)]
        return MomentSettings(
            head=head,
            selects=features != "all",
            orders=orders if features == "moments" else [],
            n_features=self.n_features,
            block_size=self.block_size,
            n_jobs=self.n_jobs,
        )
