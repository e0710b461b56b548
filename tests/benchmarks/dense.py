"""The two models in plain dense float32 PyTorch, as a first draft would have them."""

from statistics import median
from time import perf_counter

import torch
from torch import nn
from torch.nn import functional as F

from autorec_lite.metrics import ndcg_at, rmse


class DenseAutoRec(nn.Sequential):
    def __init__(self, d):
        super().__init__(nn.Linear(d, 500), nn.Sigmoid(), nn.Linear(500, d))
        for layer in (self[0], self[2]):
            nn.init.normal_(layer.weight, std=0.01)
            nn.init.zeros_(layer.bias)

    def loss(self, r):
        error = ((self(r) - r) * (r > 0)).square().sum()
        return error + 200 * (self[0].weight.square().sum() + self[2].weight.square().sum())


class DenseClusterVAE(nn.Module):
    def __init__(self, clicks):
        super().__init__()
        n = clicks.shape[1]
        self.encoder = nn.Sequential(nn.Linear(n, 600), nn.Tanh(), nn.Linear(600, 400))
        self.decoder = nn.Sequential(nn.Linear(200, 600), nn.Tanh(), nn.Linear(600, n))
        self.classifier, self.means = nn.Linear(200, 20), nn.Parameter(torch.zeros(20, 200))
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                nn.init.xavier_uniform_(layer.weight)
                nn.init.zeros_(layer.bias)
        self.decoder[2].bias.data = ((clicks.sum(0) + 1) / (len(clicks) + 2)).logit()

    def encode(self, x):
        return self.encoder(F.dropout(F.normalize(x), 0.5, self.training)).chunk(2, dim=1)

    def loss(self, x):
        mu, log_variance = self.encode(x)
        z = mu + (log_variance / 2).exp() * torch.randn_like(mu)
        log_pi = self.classifier(z).log_softmax(1)
        shift = self.means.square().sum(1) / 2 - z @ self.means.T
        kl = (mu.square() + log_variance.exp() - log_variance - 1).sum(1) / 2
        kl = kl + (log_pi.exp() * (shift + log_pi)).sum(1)
        return (0.4 * kl - (x * self.decoder(z).log_softmax(1)).sum(1)).mean()

    @torch.no_grad()
    def ndcg(self, held_out):
        history, targets = as_dense(held_out.history), as_dense(held_out.targets)
        scores = self.decoder(self.eval().encode(history)[0]).masked_fill(history > 0, -torch.inf)
        scored = targets.sum(1) > 0
        hits = targets.gather(1, scores.topk(100).indices)[scored]
        return ndcg_at(100, hits.numpy(), targets.sum(1)[scored].int().numpy()).mean()


def as_dense(clicks):
    return torch.tensor(clicks.matrix.toarray(), dtype=torch.float32)


def adam_epochs(network, rows, batch_size, epochs, learning_rate=3e-3):
    """Train, and return the median seconds of an epoch."""
    optimizer, times = torch.optim.Adam(network.parameters(), learning_rate), []
    for _ in range(epochs):
        start = perf_counter()
        for batch in torch.randperm(len(rows)).tensor_split(max(round(len(rows) / batch_size), 1)):
            optimizer.zero_grad()
            network.loss(rows[batch]).backward()
            optimizer.step()
        times.append(perf_counter() - start)
    return median(times)


def lbfgs_until(split, target, most_seconds):
    """Train the formula model to `target`, or until time is up. Return its RMSE and seconds."""
    R, test = as_dense(split.train).T.contiguous(), split.test
    network, seconds = DenseAutoRec(R.shape[1]), 0.0
    optimizer = torch.optim.LBFGS(
        network.parameters(), max_iter=10, history_size=5, line_search_fn="strong_wolfe"
    )

    def evaluate():
        optimizer.zero_grad()
        (loss := network.loss(R)).backward()
        return loss

    while True:
        start = perf_counter()
        optimizer.step(evaluate)
        seconds += perf_counter() - start
        predicted = network(R).detach().numpy()[test.item_indices, test.user_indices]
        score = rmse(test.values, predicted.clip(1, 5))
        if score <= target or seconds > most_seconds:
            return score, seconds
