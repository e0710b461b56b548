"""Autoencoder recommenders, their baselines and their metrics."""

import lazy_loader

# The names are in __init__.pyi. Each loads on first use, so `--help` need not wait for PyTorch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
