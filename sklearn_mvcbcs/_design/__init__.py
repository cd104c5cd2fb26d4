"""Dense, sparse, operator or Gram input, behind one interface."""

from .base import Design
from .dense import DenseDesign
from .gram import GramDesign
from .operator import OperatorDesign
from .sparse import SparseDesign

__all__ = ["DenseDesign", "Design", "GramDesign", "OperatorDesign", "SparseDesign"]
