"""A reader's own `nn.Module`: building it, and checking what it returns."""

import inspect
from typing import Annotated, Any

import torch
from torch import Tensor, nn

from autorec_lite.data.notices import notice
from autorec_lite.models.settings import Rule
from autorec_lite.sparse import Cells
from autorec_lite.training import Terms

ModuleClass = Annotated[
    type[nn.Module],
    Rule(
        "a subclass of nn.Module, and not an instance",
        lambda value: isinstance(value, type) and issubclass(value, nn.Module),
    ),
    "the network's class. It is built as `module(n_inputs, **others)`, where a setting such as "
    "`module__hidden=100` gives `hidden`. Its `forward(x)` returns an output for every cell of x. "
    "It may have a method `loss(x)`, which returns a number, one per row, or a dictionary of "
    'those, of which "loss" is minimised and all are recorded.',
]


def build(model: Any, n_inputs: int) -> nn.Module:
    settings = model.get_params().items()
    others = {name.removeprefix("module__"): v for name, v in settings if "module__" in name}
    name = model.module.__name__
    try:
        inspect.signature(model.module).bind(n_inputs, **others)
    except TypeError as error:
        raise ValueError(f"Cannot build {name}(n_inputs, **{others}): {error}.") from None
    network = model.module(n_inputs, **others)
    if not any(weights.requires_grad for weights in network.parameters()):
        raise ValueError(f"{name} has no parameters to train.")
    if isinstance(getattr(network, "loss", None), nn.Module):
        raise ValueError(f"{name}.loss must be a method loss(x). Give the criterion another name.")
    with torch.no_grad():  # now, since a module with its own loss could train for an hour first
        x = torch.ones(2, n_inputs)
        if not torch.allclose(outputs(network.eval(), x), network(x), equal_nan=True):
            notice(f"{name}.forward is random, and so are its lists. Sample if self.training.")
    return network


def as_dense(cells: Cells, values: Tensor) -> Tensor:
    return values.new_zeros(cells.shape).put_(cells.flat, values)


def outputs(network: nn.Module, x: Tensor) -> Tensor:
    result = network(x)
    if not isinstance(result, Tensor) or result.shape != x.shape:
        got = tuple(result.shape) if isinstance(result, Tensor) else f"a {type(result).__name__}"
        raise ValueError(
            f"{type(network).__name__}.forward must return one tensor of its input's shape, "
            f"{tuple(x.shape)}, not {got}. Anything else that training needs belongs in loss(x)."
        )
    return result


def own_loss(network: Any, x: Tensor) -> Terms:
    terms = network.loss(x)
    terms = terms if isinstance(terms, dict) else {"loss": terms}
    if not getattr(terms.get("loss"), "requires_grad", False):
        raise ValueError(f"{type(network).__name__}.loss must return a tensor with a gradient.")
    return {name: torch.as_tensor(term).float().mean() for name, term in terms.items()}
