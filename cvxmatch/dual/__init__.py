"""The distribution to draw training data from that minimises the expected test error."""

from . import features

__all__ = ["features"]
