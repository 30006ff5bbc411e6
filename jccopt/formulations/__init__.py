"""The declared programs: data in, an unsolved Pyomo or CVXPY model out."""

import lazy_loader

# Whoever uses one modelling language does not wait for the other to load. The names are in __init__.pyi.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
