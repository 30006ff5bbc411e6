"""Model files: a fitted pipeline as JSON, which loads without running code."""

import json
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field
from sklearn.utils.validation import check_is_fitted

from jccopt import __version__
from jccopt.algorithms.klrt import KLRTRisk
from jccopt.algorithms.linear_risk import LinearRisk
from jccopt.algorithms.moments import MomentRisk
from jccopt.algorithms.paths.model import Paths
from jccopt.algorithms.paths.tree import Tree
from jccopt.algorithms.stored import STRICT
from jccopt.core import checks
from jccopt.core.errors import InputError, require
from jccopt.estimators.pipelines import RECIPES, RiskPipeline, make_model
from jccopt.io.files import check_format, is_result, read_json_object, reading, validated, write_text
from jccopt.tables.columns import Column
from jccopt.tables.encoding import TableEncoding
from jccopt.tables.origin import TableOrigin

FORMAT = 1
Label = bool | int | float | str


class ModelFile(BaseModel):
    model_config = STRICT
    format: int
    model: str
    written_by: str
    settings: dict[str, Any]
    origin: TableOrigin | None
    classes: list[Label] = Field(min_length=2)
    pos_label: Label
    threshold: float = Field(ge=0, le=1)
    columns: list[Annotated[Column, Field(discriminator="kind")]]
    fitted: Annotated[LinearRisk | KLRTRisk | Paths | Tree | MomentRisk, Field(discriminator="kind")]


def check_can_be_saved(name: str, include_training_data: bool) -> None:
    recipe = RECIPES[checks.choice("model", name, RECIPES)]
    if not recipe.can_be_saved:
        savable = ", ".join(each for each in RECIPES if RECIPES[each].can_be_saved)
        raise InputError(
            f"{name} cannot be saved; compare it with `jccopt evaluate --model {name}`. These can: {savable}."
        )
    if recipe.holds_rows and not include_training_data:
        raise InputError(
            f"{name} predicts from its training rows, so its file would hold patient data. "
            "Pass --include-training-data (include_training_data=True) to write it, and guard it like the table."
        )


def save_model(model: RiskPipeline, path: str | Path, include_training_data: bool = False) -> None:
    """Write a fitted pipeline from `make_model`. Only a path model holds patient rows, and only if allowed."""
    if not isinstance(model, RiskPipeline) or model.name is None:
        raise InputError("Only a pipeline from make_model can be saved.")
    check_can_be_saved(model.name, include_training_data)
    check_is_fitted(model)
    if getattr(getattr(model[-1], "model_", None), "kind", None) != RECIPES[model.name].kind:
        raise InputError(f"With these settings {model.name} cannot be saved; compare it with `jccopt evaluate`.")
    defaults = RECIPES[model.name].build().get_params()
    changed = {name: value for name, value in model[-1].get_params().items() if repr(value) != repr(defaults.get(name))}
    classes = model.classes_.tolist()
    content = ModelFile(
        format=FORMAT,
        model=model.name,
        written_by=f"jccopt {__version__}",
        settings=json.loads(
            json.dumps(
                changed,
                default=lambda value: np.asarray(value).tolist() if np.iterable(value) or np.isscalar(value) else None,
            )
        ),
        origin=getattr(model, "origin_", None),
        classes=classes,
        pos_label=classes[classes.index(model.pos_label_)],
        threshold=model.threshold_,
        columns=model[0].encoding_.columns,
        fitted=model[-1].model_,
    )
    write_text(path, _laid_out(content.model_dump()) + "\n", private=RECIPES[model.name].is_private)


def load_model(path: str | Path) -> RiskPipeline:
    """The pipeline that was saved, ready to predict and explain."""
    with reading(path):
        content = read_json_object(path)
        if is_result(content):
            raise InputError("This is the result of a solve, not a model file; `jccopt fit` writes one.")
        if not {"model", "fitted"} & content.keys():
            raise InputError("This is not a model file; `jccopt fit` writes one.")
        check_format(content, FORMAT)
        try:
            return _pipeline(validated(ModelFile, content))
        except InputError as error:
            raise InputError(f"The model file is damaged. {error}") from None


def _pipeline(content: ModelFile) -> RiskPipeline:
    model = make_model(content.model)
    prepare, classifier = model[0], model[-1]
    classifier.set_params(
        **{name: content.settings[name] for name in content.settings.keys() & classifier.get_params()}
    )
    prepare.encoding_ = TableEncoding(content.columns, prepare.output)
    require(content.fitted.kind == RECIPES[content.model].kind, "name and weights")
    require(content.fitted.is_used.size == len(prepare.encoding_.sources) > 0, "columns and weights")
    require(len({column.name for column in content.columns}) == len(content.columns), "column names")
    classes = pd.Series(content.classes).to_numpy()
    require(
        content.pos_label in content.classes
        and len(set(classes)) == getattr(content.fitted, "n_classes", 2) == classes.size,
        "classes",
    )
    classifier.model_, classifier.classes_ = content.fitted, classes
    classifier.feature_names_in_, classifier.n_features_in_ = (
        prepare.get_feature_names_out(),
        len(prepare.encoding_.sources),
    )
    model.pos_label_ = classifier.pos_label_ = classes[content.classes.index(content.pos_label)]
    model.threshold_, model.origin_ = content.threshold, content.origin
    model.threshold = content.threshold if 0 < content.threshold < 1 else None
    return model


def _laid_out(value: Any, indent: str = "") -> str:
    """JSON with one line for each list of plain values, and for each object that holds nothing deeper."""
    children = list(value.values()) if isinstance(value, dict) else value[:1] if isinstance(value, list) else []
    if not any(isinstance(child, dict | list) for child in children):
        return json.dumps(value, allow_nan=False, ensure_ascii=False)
    inner = indent + "  "
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + _laid_out(child, inner) for child in value) + f"\n{indent}]"
    lines = (f"{inner}{json.dumps(key)}: {_laid_out(child, inner)}" for key, child in value.items())
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
