import pytest
import torch
from torch.nn.functional import cross_entropy, normalize, softplus
from torch.testing import assert_close


def test_scores_leave_out_the_table_itself(build, dense_layers, scores):
    model = build("simgcl", layers=2)
    final = dense_layers(model.table.detach(), 2)[1:].mean(0)
    assert_close(scores(model), final[:5] @ final[5:].t())


@pytest.mark.parametrize(("layers", "contrast_batch"), [(1, 2048), (3, 2048), (2, 7)])
def test_the_loss_is_that_of_three_whole_propagations(
    layers, contrast_batch, build, dense_adjacency, assert_same_loss
):
    model = build("simgcl", layers=layers, contrast_batch=contrast_batch, penalty=0.3)
    (batch,) = model.batches()

    def encode(noise):
        stack = [model.table]
        for layer in range(1, layers + 1):
            x = dense_adjacency @ stack[-1]
            drawn = batch.unique() if layer == layers else torch.arange(len(x))
            if noise:
                x = x.index_add(
                    0, drawn, noise * x[drawn].sign() * normalize(torch.rand_like(x[drawn]))
                )
            stack.append(x)
        return torch.stack(stack[1:]).mean(0)

    torch.manual_seed(1)
    triples, first, second = encode(0)[batch], normalize(encode(0.1)), normalize(encode(0.1))
    users, items, negatives = triples.unbind(1)
    expected = softplus((users * negatives).sum(1) - (users * items).sum(1)).mean()
    expected = expected + 0.3 * triples.square().sum() / (2 * len(batch))
    parts = batch.split(contrast_batch)
    for nodes in (part[:, side].unique() for part in parts for side in (0, 1)):
        logits = first[nodes] @ second[nodes].t() / 0.2
        expected = expected + 0.5 * cross_entropy(logits, torch.arange(len(nodes))) / len(parts)

    torch.manual_seed(1)
    assert_same_loss(model.loss(batch)["loss"], expected, model.table)
