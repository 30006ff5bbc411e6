"""Joint clustering and classification for interpretable patient-risk models."""

import lazy_loader

__version__ = "0.1.0"

# The names in __init__.pyi load on first use, so that importing the package pays for no solver or modelling language.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if name not in ("bounds", "datasets", "formulations", "reports")]
