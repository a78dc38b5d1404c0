"""A stage's loss and gradients as one compiled graph, which a GPU replays as a CUDA graph."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor
from torch.fx import GraphModule
from torch.fx.experimental.proxy_tensor import make_fx

from tvdiff_pyg.distributed.group import current_process_group
from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.hardware import resolve_device, seeded, uses_bfloat16
from tvdiff_pyg.models import MODELS, Model, Stage
from tvdiff_pyg.models.stage import StaticLoss
from tvdiff_pyg.options import option
from tvdiff_pyg.settings import RunConfig, TrainingSettings

Results = tuple[dict[str, Tensor], list[Tensor]]


def training_stages(model: Model[Any], settings: TrainingSettings) -> list[Stage]:
    """A model's stages, in the precision that the settings ask for, and compiled if they ask."""
    stages, bfloat16 = model.stages(), uses_bfloat16(settings.matmul_precision, model.device)
    if bfloat16:
        stages = [stage.in_bfloat16(model.device) for stage in stages]
    if not settings.compile:
        return stages
    (stage,) = stages
    return [CompiledStage.of(stage, model, bfloat16)]


@dataclass(frozen=True, kw_only=True)
class CompiledStage(Stage):
    """Takes a batch through the graph if it can be padded to fit, and otherwise eagerly.

    The optimiser stays outside the graph, so a checkpoint is the same with or without it.
    """

    pad: Callable[[Any], Tensor | None]
    graph: Callable[[Tensor], Results]
    """From a padded batch to the loss terms and the gradients of :attr:`weights`."""
    weights: list[Tensor]

    @classmethod
    def of(cls, stage: Stage, model: Model[Any], bfloat16: bool = False) -> Self:
        """Trace a model's only stage, drawing nothing. The first step then runs the compiler."""
        device, weights = model.device, list[Tensor](model.train().parameters())
        with seeded(device, 0):
            # What the model derives from its graph, and keeps, must exist before it is traced.
            batch = stage.batches()[0]
            torch.autograd.grad(stage.loss(batch)["loss"], weights)
            static = model.static_loss()
        traced = trace(static, weights, bfloat16)
        # The first is mode="reduce-overhead". The second keeps torch's own generator, which on a
        # CPU is faster than the compiler's.
        options = {"triton.cudagraphs": device.type == "cuda", "fallback_random": True}
        graph = torch.compile(traced, fullgraph=True, dynamic=False, options={**options})
        return cls(**vars(stage), pad=static.pad, graph=graph, weights=weights)

    def backward(self, batch: Any, weight: float = 1) -> dict[str, Tensor]:
        padded = self.pad(batch) if weight == 1 else None
        if padded is None:
            return super().backward(batch, weight)
        # A replay overwrites the last one's results. The gradients are used up by then.
        torch.compiler.cudagraph_mark_step_begin()
        with torch.no_grad():
            terms, gradients = self.graph(padded.to(self.weights[0].device, non_blocking=True))
        for own, gradient in zip(self.weights, gradients, strict=True):
            own.grad = gradient if own.grad is None else own.grad + gradient
        return dict(zip(terms, torch.stack(list(terms.values())), strict=True))


def trace(static: StaticLoss, weights: list[Tensor], bfloat16: bool = False) -> GraphModule:
    """Both passes as plain operators. With fake tensors, reading any value is an error."""
    device = weights[0].device

    def both_passes(batch: Tensor) -> Results:
        with torch.autocast(device.type, torch.bfloat16, bfloat16, cache_enabled=False):
            terms = static.loss(batch)
        gradients = torch.autograd.grad(terms["loss"], weights)
        return (
            {name: term.detach() for name, term in terms.items()},
            [gradient.contiguous() for gradient in gradients],
        )

    example = torch.zeros(static.rows, dtype=torch.long, device=device)
    return make_fx(both_passes, tracing_mode="fake", _allow_non_fake_inputs=True)(example)


def require_compilable(config: RunConfig) -> None:
    """Refuse a run that asks for a compiled step where there can be none."""
    if not config.training.compile:
        return
    advice = f"Train with {option('compile', False)}."
    # An inherited one would not know of a subclass's changes to the loss.
    if "static_loss" not in vars(MODELS[config.model]):
        raise SettingsError(f"{config.title} has no compiled step. {advice}")
    if current_process_group().world_size > 1:
        raise SettingsError(f"The compiled step does not run under torchrun. {advice}")
    device = resolve_device(config.training.device)
    try:
        torch.compile(_probe, fullgraph=True)(torch.ones(2, device=device))
    except RuntimeError as error:
        needs = "Triton and a C compiler" if device.type == "cuda" else "a C++ compiler"
        reason = str(error).strip().partition("\n")[0]
        raise SettingsError(
            f"torch.compile does not work here. On {device} it needs {needs}. {advice} ({reason})"
        ) from None


def _probe(x: Tensor) -> Tensor:
    return x + 1
