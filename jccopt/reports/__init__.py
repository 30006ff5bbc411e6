"""Results as one HTML page, and their plots on Matplotlib axes."""

from jccopt.reports.pages import write_report
from jccopt.reports.plots import (
    plot_acc_trace,
    plot_calibration,
    plot_cluster,
    plot_curve,
    plot_exact_trace,
    plot_lasso_path,
    plot_net_benefit,
    plot_roc,
    plot_stability,
)

__all__ = [
    "plot_acc_trace",
    "plot_calibration",
    "plot_cluster",
    "plot_curve",
    "plot_exact_trace",
    "plot_lasso_path",
    "plot_net_benefit",
    "plot_roc",
    "plot_stability",
    "write_report",
]
