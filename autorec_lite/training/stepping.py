"""The optimisers, their schedule and the penalty on the weights."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torchdata import nodes

from autorec_lite.training.batching import Batch
from autorec_lite.training.plan import Loss, Plan, Terms

LBFGS_MEMORY = 5
LINE_SEARCH_PASSES = 25


@torch.no_grad()
def l2_penalty(network: nn.Module, penalty: float) -> Tensor:
    """(lambda / 2)(||W||² + ||V||² + ...), over every weight matrix. Biases go free."""
    squares = [weights.norm(dim=1).square().sum() for weights in _matrices(network)]
    return penalty / 2 * sum(squares, torch.zeros(()))


class Stepper:
    """Takes the optimiser through one epoch.

    The penalty's gradient is lambda W. Adding that directly, which Adam does inside its fused
    update, saves the three passes over every weight that autograd would make.
    """

    def __init__(self, network: nn.Module, loss: Loss, plan: Plan, n_steps: int) -> None:
        self.network, self.loss, self.plan = network, loss, plan
        self.optimizer = _optimizer(network, plan)
        self.schedule = torch.optim.lr_scheduler.LambdaLR(
            self.optimizer, lambda step: _one_cycle((step + 0.5) / n_steps) if plan.one_cycle else 1
        )
        self.terms: Terms = {}
        self.evaluated_at: list[Tensor] = []

    def epoch(self, loader: nodes.Loader, number: int) -> dict[str, float]:
        steps = [self._step(batch, number) for batch in loader]
        means = {name: sum(step[name] for step in steps) / len(steps) for name in steps[0]}
        if self.plan.penalty and self.plan.optimizer == "adam":
            means["loss"] += l2_penalty(self.network, self.plan.penalty).item()
        return means

    def _step(self, batch: Batch, epoch: int) -> dict[str, float]:
        def evaluate() -> Any:
            if not self._already_evaluated():
                self.optimizer.zero_grad()
                self.terms = self.loss(batch, epoch)
                self.terms["loss"].backward()
                if self.plan.optimizer != "adam":
                    self._add_penalty()
            return self.terms["loss"].detach()

        self.optimizer.step(evaluate)
        self.schedule.step()
        return {name: term.item() for name, term in self.terms.items()}

    @torch.no_grad()
    def _add_penalty(self) -> None:
        self.terms["loss"] = self.terms["loss"] + l2_penalty(self.network, self.plan.penalty)
        for weights in _matrices(self.network):
            if weights.grad is not None:
                weights.grad.add_(weights, alpha=self.plan.penalty)

    def _already_evaluated(self) -> bool:
        # L-BFGS opens each step by asking again for the point where its last line search ended.
        if self.plan.optimizer != "lbfgs":
            return False
        point = [weights.detach() for weights in self.network.parameters()]
        if self.evaluated_at and all(map(torch.equal, self.evaluated_at, point)):
            return True
        self.evaluated_at = [weights.clone() for weights in point]
        return False


def _matrices(network: nn.Module) -> list[nn.Parameter]:
    return [weights for weights in network.parameters() if weights.ndim >= 2]


def _optimizer(network: nn.Module, plan: Plan) -> torch.optim.Optimizer:
    weights = [weights for weights in network.parameters() if weights.requires_grad]
    if plan.optimizer == "lbfgs":
        return torch.optim.LBFGS(
            weights,
            max_iter=1,
            max_eval=LINE_SEARCH_PASSES,
            history_size=LBFGS_MEMORY,
            line_search_fn="strong_wolfe",
        )
    # NumPy's numbers would end up in the optimiser's state, which a checkpoint could not load.
    rate, decay, penalty = map(float, (plan.learning_rate, plan.weight_decay, plan.penalty))
    if plan.optimizer == "rprop":
        return torch.optim.Rprop(weights, rate)
    groups = [
        {"params": _matrices(network), "weight_decay": decay + penalty},
        {"params": [bias for bias in weights if bias.ndim < 2], "weight_decay": decay},
    ]
    return torch.optim.Adam(groups if penalty else weights, rate, weight_decay=decay, fused=True)


def _one_cycle(done: float, warm_up: float = 0.3) -> float:
    rise = done / warm_up if done < warm_up else (1 - done) / (1 - warm_up)
    return (1 - math.cos(math.pi * rise)) / 2
