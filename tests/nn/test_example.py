import pytest
from torch_geometric.typing import WITH_PYG_LIB, WITH_TORCH_SPARSE

from examples import link_prediction, own_model

pytestmark = pytest.mark.slow


def test_the_layers_train_inside_another_model():
    assert own_model.main() > 0.25  # Popularity scores 0.10.


@pytest.mark.skipif(
    not (WITH_PYG_LIB or WITH_TORCH_SPARSE),
    reason="LinkNeighborLoader needs pyg-lib or torch-sparse",
)
@pytest.mark.filterwarnings("ignore:Using 'NeighborSampler' without")
def test_the_layer_trains_on_sampled_links():
    assert link_prediction.main() > 0.25
