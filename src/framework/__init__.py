"""Altitude: small, fast models for noisy text.

The names in `__init__.pyi`, and those of `framework.testing`, are the public API. Each is imported
on first use, so that a command pays only for what it needs.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
