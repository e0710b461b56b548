"""How surprised a row of logits is by a user's clicks."""

from typing import Annotated, Any, Literal

import torch
from torch import Tensor
from torch.nn.functional import softplus

from autorec_lite.sparse import Cells

Likelihood = Annotated[
    Literal["multinomial", "logistic"],
    'items compete for a user\'s clicks ("multinomial"), or each is a yes or no ("logistic").',
]


def multinomial_loss(logits: Tensor, clicks: Cells) -> Tensor:
    """Each user's -sum_i x_i log softmax(logits)_i: (users,)."""
    return _MultinomialLoss.apply(logits, clicks)


class _MultinomialLoss(torch.autograd.Function):
    """Forms its gradient, n softmax - x, in the one dense matrix that the forward pass made."""

    @staticmethod
    def forward(ctx: Any, logits: Tensor, clicks: Cells) -> Tensor:
        ctx.p, ctx.clicks = logits.softmax(dim=1), clicks
        precision = torch.promote_types(logits.dtype, torch.float32)
        ctx.clicked = ctx.p.take(clicks.flat)
        log_p = ctx.clicked.to(precision).clamp(min=torch.finfo(precision).tiny).log_()
        return -torch.segment_reduce(log_p, "sum", offsets=clicks.row_starts)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        clicks, p = ctx.clicks, ctx.p
        del ctx.p  # about to be spent: a second backward pass must fail, not go wrong
        n = clicks.row_starts.diff()
        p.put_(clicks.flat, (ctx.clicked - (1 / n).index_select(0, clicks.rows)).to(p.dtype))
        return p.mul_((gradient * n).to(p.dtype)[:, None]), None


def logistic_loss(logits: Tensor, clicks: Cells) -> Tensor:
    """Each user's cross-entropy when every item is a coin of its own: (users,)."""
    unclicked = softplus(logits).sum(dim=1, dtype=torch.float32)
    return unclicked.index_add(0, clicks.rows, -logits.take(clicks.flat).float())


LIKELIHOODS = {"multinomial": multinomial_loss, "logistic": logistic_loss}
