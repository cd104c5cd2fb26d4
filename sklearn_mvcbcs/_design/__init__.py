"""Dense, sparse, operator or Gram input, behind one interface."""

from .base import Design
from .dense import DenseDesign
from .gram import GramDesign
from .implicit import ImplicitDesign

__all__ = ["DenseDesign", "Design", "GramDesign", "ImplicitDesign"]
