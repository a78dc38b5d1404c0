"""Training the ranker, on candidates whose future no signal has seen."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from tvdiff_pyg.progress import tracked
from tvdiff_pyg.ranking.index import Index
from tvdiff_pyg.ranking.links import find
from tvdiff_pyg.ranking.query import Query
from tvdiff_pyg.ranking.questions import Questions
from tvdiff_pyg.ranking.ranker import HEADS, Network
from tvdiff_pyg.ranking.threads import map_blocks

_UNITS = 32
_BATCH, _BLOCK_ROWS = 64, 64
_EPOCHS, _LEAST_STEPS, _MOST_STEPS = 15, 80, 1500
_LEARNING_RATE, _WEIGHT_DECAY = 0.01, 0.3
_LISTS_FOR_SCALE = 1000
# The first candidates are the likeliest, so a step reads all of those and fewer of the later ones.
_ALWAYS_READ, _LEAST_CHANCE = 12, 0.12
_CUTOFF = 20


class Examples(NamedTuple):
    """Lists of candidates, among which some turned out to be wanted."""

    names: list[str]
    users: NDArray[np.int64]
    values: NDArray[np.float16]
    """``[lists, candidates, columns]``"""
    valid: NDArray[np.bool_]
    gain: NDArray[np.float32]
    """What each candidate can add to its list's NDCG: 0 unless it was wanted."""


def examples_of(index: Index, questions: Questions, candidates: int) -> list[Examples]:
    """Blocks of the lists that hold a wanted item."""
    ideal_gains = (1 / np.log2(np.arange(2, _CUTOFF + 2, dtype=np.float32))).cumsum()

    def block(span: slice) -> Examples:
        query = Query(index.facts, questions.histories.span(span), candidates)
        wanted = questions.wanted.span(span)
        items = index.retrieve(query)
        names, values, _ = index.describe(query, items)
        hits = find(query.links(wanted), items) >= 0
        gain = hits / ideal_gains[wanted.degree.clip(max=_CUTOFF) - 1, None]
        useful = hits.any(1)
        halves = torch.from_numpy(values[useful, : len(names)]).half().transpose(1, 2).contiguous()
        users, valid = questions.users[span][useful], items[useful] >= 0
        return Examples(names, users, halves.numpy(), valid, gain[useful])

    return map_blocks(block, len(questions.users), _BLOCK_ROWS, "Making the ranker's examples")


def learn(
    blocks: list[Examples], names: list[str], start: Network | None = None, effort: float = 1
) -> Network:
    """Minimise a softmax loss over each list, drawing on torch's generator.

    Args:
        blocks: The examples. The list is emptied, to spare memory.
        names: The columns to read. One that a block lacks is 0 there.
        start: Weights to train on from.
        effort: Scales both the number and the size of the steps.
    """
    users, valid, gain = (
        torch.from_numpy(np.concatenate([getattr(block, name) for block in blocks]))
        for name in ("users", "valid", "gain")
    )
    values = _gathered(blocks, names, valid.shape)
    if start:
        mean, scale, *weights = map(torch.tensor, start)
    else:
        sample = torch.randperm(len(users))[:_LISTS_FOR_SCALE]
        seen = values[sample][valid[sample]].float()
        mean, scale, weights = seen.mean(0), seen.std(0, correction=0), _first_weights(len(names))
        scale[scale < 1e-3] = 1  # A constant may vary later, and must not explode then.

    steps = int(effort * min(max(_EPOCHS * len(users) // _BATCH, _LEAST_STEPS), _MOST_STEPS)) + 1
    weights = [weight.requires_grad_() for weight in weights]
    rate = effort * _LEARNING_RATE
    optimizer = torch.optim.AdamW(weights, rate, weight_decay=_WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, steps)
    turn = torch.arange(1, valid.size(1) + 1)
    by_turn = (_ALWAYS_READ / turn).clamp(_LEAST_CHANCE, 1)
    for batch in tracked(torch.randint(len(users), (steps, _BATCH)), steps, "Training the ranker"):
        # The softmax's normaliser is estimated from the wanted candidates and some others.
        chance = torch.where(gain[batch] > 0, 1, by_turn)
        row, place = ((torch.rand_like(chance) < chance) & valid[batch]).nonzero(as_tuple=True)
        x = values.flatten(0, 1).index_select(0, batch[row] * len(turn) + place).float()
        logits = _scores(x.sub_(mean).div_(scale), *weights)
        logits = logits.t() - chance[row, place].log()
        scores = logits.new_full((HEADS, chance.numel()), -1e4)
        scores = scores.index_copy(1, row * len(turn) + place, logits).view(HEADS, *chance.shape)
        by_head = -(scores.log_softmax(2) * gain[batch]).sum(2)
        unseen = torch.arange(HEADS).unsqueeze(1) == users[batch] % HEADS
        by_head.masked_fill(unseen, 0).mean().backward()
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
    return Network(*(tensor.detach().numpy() for tensor in (mean, scale, *weights)))


def _scores(x: Tensor, hidden: Tensor, bias: Tensor, output: Tensor, linear: Tensor) -> Tensor:
    """``[candidates, heads]``, as :class:`Network` computes them."""
    units = functional.hardswish(functional.linear(x, hidden.flatten(0, 1), bias.flatten()))
    scores: Tensor = units @ torch.block_diag(*output).t() + x @ linear.t()
    return scores


def _first_weights(columns: int) -> list[Tensor]:
    def uniform(fan_in: int, *shape: int) -> Tensor:
        return torch.empty(HEADS, _UNITS, *shape).uniform_(-1, 1).div(fan_in**0.5)

    return [
        uniform(columns, columns),
        uniform(columns),
        uniform(_UNITS),
        torch.zeros(HEADS, columns),
    ]


def _gathered(blocks: list[Examples], names: Sequence[str], shape: Sequence[int]) -> Tensor:
    """All blocks' values under the same names. Each block is freed as soon as it is copied."""
    values, end = np.zeros((*shape, len(names)), np.float16), shape[0]
    while blocks:
        block = blocks.pop()
        own = values[end - len(block.users) : end]
        end -= len(own)
        if block.names == names:
            own[:] = block.values
        else:
            shared = [name for name in names if name in block.names]
            places = [block.names.index(name) for name in shared]
            own[:, :, [names.index(name) for name in shared]] = block.values[:, :, places]
    return torch.from_numpy(values)
