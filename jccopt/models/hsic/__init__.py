"""HSIC Lasso; see formulations/hsic_lasso.md."""
