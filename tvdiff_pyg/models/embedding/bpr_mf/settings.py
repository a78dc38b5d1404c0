"""BPR-MF's settings, presets and search space."""

from tvdiff_pyg.models.embedding.settings import BPRSettings
from tvdiff_pyg.settings.info import ModelInfo

INFO = ModelInfo(
    name="bpr-mf",
    title="BPR-MF",
    paper="Rendle et al., BPR: Bayesian Personalized Ranking from Implicit Feedback, UAI 2009",
    settings=BPRSettings,
    serves_baskets=False,
    presets={
        "default": {"epochs": 1000, "patience": 50},
        # The baseline of the TV-Diff paper. Its penalty, divided by the squared batch size, is
        # nearly 0.
        "paper": {"epochs": 1000, "patience": 10, "penalty": 0},
    },
    search_space={
        "learning_rate": {"low": 3e-4, "high": 2e-2, "log": True},
        "hidden": [32, 64, 128, 256],
        "penalty": {"low": 1e-6, "high": 0.1, "log": True},
    },
)
