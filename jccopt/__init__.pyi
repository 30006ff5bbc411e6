# The public names. lazy_loader reads this file, and so do editors and type checkers.
from . import bounds as bounds
from . import datasets as datasets
from . import formulations as formulations
from . import reports as reports
from .core.errors import InputError as InputError
from .core.errors import JCCError as JCCError
from .core.errors import SolverError as SolverError
from .core.problem import JCCProblem as JCCProblem
from .core.result import Result as Result
from .ehr.build import build_features as build_features
from .io.instances import load_instance as load_instance
from .io.instances import save_instance as save_instance
from .io.models import load_model as load_model
from .io.models import save_model as save_model
from .io.results import load_result as load_result
from .io.results import save_result as save_result
from .models.hsic.estimator import HSICLasso as HSICLasso
from .models.jcc.estimator import JCCClassifier as JCCClassifier
from .models.klrt.estimator import KLRTClassifier as KLRTClassifier
from .models.linear.svm import SparseLinearSVM as SparseLinearSVM
from .models.moments.kernel import MomentKernel as MomentKernel
from .models.named import make_model as make_model
from .models.paths.estimator import DecisionPathClassifier as DecisionPathClassifier
from .models.paths.estimator import EntropyTreeClassifier as EntropyTreeClassifier
from .optimize.acc.starts import solve_acc as solve_acc
from .optimize.exact import solve_exact as solve_exact
from .optimize.exact import solve_model as solve_model
from .optimize.svm import solve_svm as solve_svm
from .runtime.workers import on_cluster as on_cluster
from .studies.comparison import compare as compare
from .studies.evaluation import evaluate as evaluate
from .tables.preprocessing import TablePreprocessor as TablePreprocessor
from .tables.problems import problem_from_table as problem_from_table
from .tables.reading.reader import read_table as read_table

__version__: str
