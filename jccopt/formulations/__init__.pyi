from .convex_edits import edited as edited
from .hsic_lasso import hsic_lasso_model as hsic_lasso_model
from .jcc import jcc_model as jcc_model
from .mps import write_mps as write_mps
from .sparse_svm import sparse_svm_model as sparse_svm_model
