"""The named pipelines, with the slow ones made smaller."""

from jccopt import make_model

QUICK = {
    "forest": {"n_estimators": 20},
    "path-ensemble": {"n_paths": 20},
    "moment-mlp": {"order": 2},
    "moment-rusboost": {"order": 2},
}


def quick_pipeline(name, **settings):
    return make_model(name, **QUICK.get(name, {}), **settings)
