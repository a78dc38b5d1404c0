"""A generated shop, for trying things with no download."""

from tvdiff_pyg.datasets.base import SingleGraphDataset, Transform
from tvdiff_pyg.datasets.built_in.shop import generate_shop
from tvdiff_pyg.datasets.prepare import prepare
from tvdiff_pyg.settings import DataSettings


class Demo(SingleGraphDataset):
    """1,000 generated shoppers and 480 generated products, with a fifth of the pairs held out.

    A shopper has two hobbies and a favourite style, and some products sell better than others,
    so a model has something real to learn. Item ids are readable, such as ``Compact tent``.
    """

    def __init__(self, seed: int = 0, transform: Transform | None = None) -> None:
        super().__init__(prepare("demo", *generate_shop(seed), DataSettings()).data, transform)
