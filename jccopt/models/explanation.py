"""The sentences that the explanations of all calibrated models share."""

from jccopt.validation.calibration import Calibration

SHOWN = 15  # features in the text of one explanation; a judgement of what fits on a screen


def _risk_formula(calibration: Calibration, score: str) -> str:
    return f"1 / (1 + exp(-({calibration.slope:.4g} * {score} {calibration.offset:+.4g})))"


def risk_step(calibration: Calibration, score: float, risk: float) -> str:
    """The last line of a patient's explanation."""
    return f"Risk = {_risk_formula(calibration, f'{score:.4g}')} = {risk:.3g}."


def tuning_remark(auc: float) -> str:
    return f"AUC on the folds used for tuning: {auc:.3f}. That flatters the model; `evaluate` does not."


def risk_remarks(calibration: Calibration, auc: float) -> list[str]:
    """The last lines of a model's description."""
    return [f"Risk = {_risk_formula(calibration, 'score')}.", tuning_remark(auc)]
