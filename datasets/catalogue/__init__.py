"""What is known of items: from a file to tokens and vectors. Only ``tensors`` needs torch."""

from tvdiff_pyg.datasets.catalogue.features import Catalogue
from tvdiff_pyg.datasets.catalogue.reading import read_catalogue

__all__ = ["Catalogue", "read_catalogue"]
