import numpy as np
import torch
from scipy.sparse import csr_array
from torch.testing import assert_close

from tvdiff_pyg.interactions import ItemFeatures
from tvdiff_pyg.models.tvdiff.content import WithFeatures


def test_the_features_message_is_scaled_and_stands_alone_where_the_users_is_dropped():
    tokens, vectors, from_users = torch.eye(3), torch.randn(3, 2), torch.randn(3, 4)
    features = ItemFeatures(csr_array(tokens.numpy()), vectors.numpy())
    layer = WithFeatures(features, hidden=4, scale=0.2, dropout=1)
    message = 0.2 * (tokens @ layer.branch.token_weight + vectors @ layer.branch.vector_weight)
    assert_close(layer(from_users), message.tanh())
    assert_close(layer.eval()(from_users), (message + from_users).tanh())


def test_an_item_with_no_feature_is_the_average_one_whatever_the_messages_share():
    tokens = torch.tensor([[1.0, 0], [0, 1], [0, 0]])
    layer = WithFeatures(
        ItemFeatures(csr_array(tokens.numpy()), np.zeros((3, 0), "f4")),
        4,
        1,
        dropout=0,
        fill=True,
    ).eval()
    layer.branch.token_weight.data -= 1
    assert_close(layer(torch.zeros(3, 4))[2], layer.branch.token_weight.mean(0).tanh())
