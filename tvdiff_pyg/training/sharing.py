"""A training step, divided among a team's processes."""

from collections.abc import Mapping

from torch import Tensor

from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.models import MODELS, Model, Stage
from tvdiff_pyg.models.base import RowReduction
from tvdiff_pyg.nn.team import Team, current_team
from tvdiff_pyg.settings import RunConfig
from tvdiff_pyg.training.splitting import add_gradient


def require_divisible(config: RunConfig) -> None:
    """Refuse a run that the current team would get wrong."""
    if current_team().size == 1:
        return
    model = MODELS[config.model]
    if model.stages is not Model.stages and model.row_reduction is None:
        raise SettingsError(
            f"{config.model}'s loss is not a sum over the rows of a batch, so it cannot be divided "
            "among processes. Train it without torchrun."
        )
    if config.training.device.startswith("cuda:"):
        raise SettingsError(
            f"device={config.training.device} is one GPU, and each process needs its own. Use "
            "--device cuda, and choose the GPUs with CUDA_VISIBLE_DEVICES."
        )


def shared_step(
    stage: Stage, batch: Tensor, reduction: RowReduction, team: Team
) -> Mapping[str, Tensor]:
    """The whole batch's update, from this process's rows. Returns its part of the loss terms."""
    if team.size == 1:
        return stage.step(batch)
    rows, count = team.take(batch)
    terms = add_gradient(stage, rows, count / len(batch if reduction == "mean" else rows))
    for group in stage.optimizer.param_groups:
        for parameter in group["params"]:
            if parameter.grad is not None:
                team.sum_(parameter.grad)
    stage.update()
    return terms
