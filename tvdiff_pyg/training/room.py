"""What a run with an index needs of its host's memory, so that it can be refused at its start."""

from typing import NamedTuple

import numpy as np
import torch

from tvdiff_pyg.distributed.group import current_process_group
from tvdiff_pyg.interactions import Interactions
from tvdiff_pyg.models.memory import in_words, require_memory
from tvdiff_pyg.models.tvdiff.memory import training_bytes
from tvdiff_pyg.options import option
from tvdiff_pyg.settings import RunConfig, TVDiffSettings
from tvdiff_pyg.settings.ranker import RankerSettings
from tvdiff_pyg.storage.run_data import RunData

# An item that shares users with many others keeps 100 links, and is given about 30 more.
_USUAL_LINKS = 130
# In bytes. The performance page compares their sum with measured peaks.
_LINK, _LINK_WHILE_BUILDING, _TRANSITION, _ORDER_LINK = 23, 14, 12, 28
_INDEXED_PAIR, _OWN_PAIR, _DENOISED_PAIR = 16, 100, 50
_LOW_PASS_ROW, _EXAMPLE, _FEATURE = 550, 150, 24


class Size(NamedTuple):
    """The counts that memory grows with."""

    users: int
    items: int
    pairs: int
    links: int
    ordered: bool = False
    timed: bool = False
    has_orders: bool = False
    features: int = 0
    """The items' tokens and numbers, all told."""

    @classmethod
    def of(cls, rows: Interactions) -> "Size":
        users, items = rows.shape
        reach = np.bincount(rows.item, np.bincount(rows.user)[rows.user], items)
        links = int(reach.clip(max=min(_USUAL_LINKS, items)).sum())
        kind = rows.ordered, rows.timestamp is not None, rows.order_key is not None
        features = (
            rows.features.numbers.size + rows.features.token_weights.nnz if rows.features else 0
        )
        return cls(users, items, len(rows), links, *kind, features)


class Needs(NamedTuple):
    """Bytes beyond those of the program and its rows, at the worst moment.

    Attributes:
        shared: What the processes of one host hold between them, which is the index.
        own: What each of them holds for itself.
    """

    shared: int
    own: int

    @classmethod
    def of(cls, size: Size, settings: RankerSettings, on_cpu: bool, shards: int = 1) -> "Needs":
        link = _LINK + _TRANSITION * size.ordered + _ORDER_LINK * size.has_orders
        index = size.links * link + size.pairs * _INDEXED_PAIR
        building = size.links * _LINK_WHILE_BUILDING
        if settings.ranker and "low_pass" not in settings.left_out:
            index += size.items * _LOW_PASS_ROW
            building = max(building, (size.users + size.items) * _LOW_PASS_ROW)
        own = size.pairs * _OWN_PAIR + size.features * _FEATURE
        own += (
            min(settings.ranker_users, size.users) * min(settings.candidates, size.items) * _EXAMPLE
        )
        if isinstance(settings, TVDiffSettings) and not on_cpu:
            own += 2 * 4 * size.items * settings.hidden  # W_I and H, on their way to the index.
        elif isinstance(settings, TVDiffSettings):
            denoiser = training_bytes(size[:2], settings, settings.hidden, shards)
            own += size.pairs * _DENOISED_PAIR + denoiser
            building = max(building - denoiser, 0)  # Nothing trains while the index is built.
        # With times, the ranker also learns from the index of each earlier window in turn.
        return cls(index * (2 if size.timed and settings.ranker else 1) + building, own)


def require_room(config: RunConfig, data: RunData) -> None:
    """Any other model checks its own tables."""
    settings, group = config.model_settings(), current_process_group()
    blends = any(getattr(settings, name, 0) for name in ("filter_weight", "neighbor_weight"))
    if not (isinstance(settings, RankerSettings) and (settings.ranker or blends)):
        return
    rows = data.all_rows if config.training.deploy else data.known_rows
    shards = group.world_size if config.training.shard_tables else 1
    index, own = Needs.of(Size.of(rows), settings, rows.device == "cpu", shards)
    processes = group.local_world_size
    parts = f"{in_words(index)} is the index, and {in_words(own)} is " + (
        "the rest" if processes == 1 else f"for each of this host's {processes} processes"
    )
    remedies = [f"drop rare items with {option('min_item_users')}"]
    if isinstance(settings, TVDiffSettings):
        remedies.append(f"lower {option('hidden')}, or give {option('model', 'ranker')}")
    remedies += ["start fewer processes here"] * (processes > 1)
    advice = f"Of that, {parts}. Use a larger machine, or {', or '.join(remedies)}."
    what = f"{config.title} on {len(rows):,} rows"
    require_memory(index + processes * own, torch.device("cpu"), what, advice)
