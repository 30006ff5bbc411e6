"""What fitted paths and trees share."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from jccopt.core.checks import Floats
from jccopt.models.fitted import FittedModel
from jccopt.models.levels import Columns, Levels, encode_all
from jccopt.models.names import Names


class RuleModel(FittedModel):
    """A model that gives each patient a conjunction of conditions on the columns' levels."""

    is_private: ClassVar[bool] = True  # a rule may match one patient
    levels: list[Levels]

    @abstractmethod
    def lengths(self, codes: np.ndarray) -> Floats:
        """The number of conditions for each patient. `codes` come from `encode_all`."""

    def sizes(self, rows: Columns, names: Names) -> dict[str, float]:
        return {"path_length": float(self.lengths(encode_all(self.levels, rows)).mean())}
