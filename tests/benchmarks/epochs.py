"""Time an epoch of our models and of dense PyTorch, side by side. Run it on an idle machine."""

from statistics import median
from time import perf_counter

import torch
from torch import nn
from torch.nn import functional as F

import autorec_lite as al
from autorec_lite.data.splits import HeldOutUsers
from autorec_lite.metrics import ndcg_at
from autorec_lite.training import has_bfloat16

AUTOREC_EPOCHS, VAE_EPOCHS = 8, 30


def dense_epochs(parameters, rows, loss, batch_size, epochs, learning_rate):
    """Train as a first draft would, and return the median seconds of an epoch."""
    optimizer, times = torch.optim.Adam(parameters, learning_rate), []
    for _ in range(epochs):
        start = perf_counter()
        n_batches = max(round(len(rows) / batch_size), 1)
        for batch in torch.randperm(len(rows)).tensor_split(n_batches):
            optimizer.zero_grad()
            loss(rows[batch]).backward()
            optimizer.step()
        times.append(perf_counter() - start)
    return median(times)


def our_epochs(model, train):
    return model.fit(train).history_["seconds"].diff().median()


def report(label, ours, dense):
    print(f"{label:<34}{ours * 1e3:>9.0f}{dense * 1e3:>11.0f}{dense / ours:>9.1f}x", flush=True)


def autorec(train, batch_size):
    vectors = torch.tensor(train.matrix.T.toarray(), dtype=torch.float32)
    d = train.n_users
    network = nn.Sequential(nn.Linear(d, 500), nn.Sigmoid(), nn.Linear(500, d))

    def loss(r):
        error = ((network(r) - r) * (r > 0)).square().sum()
        return error + 200 * (network[0].weight.square().sum() + network[2].weight.square().sum())

    dense = dense_epochs(network.parameters(), vectors, loss, batch_size, AUTOREC_EPOCHS, 2e-3)
    settings = {"baseline": False, "input_dropout": 0.0, "penalty": 400.0, "device": "cpu"}
    model = al.AutoRec(**settings, batch_size=batch_size, epochs=AUTOREC_EPOCHS, progress=False)
    return our_epochs(model, train), dense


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
    def ndcg(self, held_out: HeldOutUsers):
        history, targets = as_dense(held_out.history), as_dense(held_out.targets)
        scores = self.decoder(self.eval().encode(history)[0]).masked_fill(history > 0, -torch.inf)
        scored = targets.sum(1) > 0
        hits = targets.gather(1, scores.topk(100).indices)[scored]
        return ndcg_at(100, hits.numpy(), targets.sum(1)[scored].int().numpy()).mean()


def as_dense(clicks):
    return torch.tensor(clicks.matrix.toarray(), dtype=torch.float32)


def cluster_vae(split):
    clicks = as_dense(split.train)
    network = DenseClusterVAE(clicks)
    dense = dense_epochs(network.parameters(), clicks, network.loss, 500, VAE_EPOCHS, 3e-3)
    model = al.make_model("cvae-paper", epochs=VAE_EPOCHS, device="cpu", progress=False)
    report("Clustering VAE, batches of 500", our_epochs(model, split.train), dense)
    scores = al.evaluate(model, split.validation)
    print(
        f"Its validation NDCG@100 after {VAE_EPOCHS} epochs: ours {scores['ndcg@100']:.4f}, dense "
        f"{network.ndcg(split.validation):.4f} (standard error {scores['ndcg@100_se']:.4f})"
    )


def main():
    torch.manual_seed(0)
    ratings = al.load_movielens("1m")
    processor = torch.cpu.get_capabilities()["cpu_name"]
    bfloat16 = "with" if has_bfloat16(torch.device("cpu")) else "without"
    print(f"MovieLens 1M on {processor} {bfloat16} bfloat16, {torch.get_num_threads()} threads")
    print(f"{'Median epoch':<34}{'ours, ms':>9}{'dense, ms':>11}{'speed-up':>10}")
    train = al.split_ratings(ratings, validation=0).train
    report("AutoRec, k = 500, full batch", *autorec(train, train.n_items))
    report("AutoRec, k = 500, batches of 512", *autorec(train, 512))
    cluster_vae(al.split_users(ratings.to_clicks()))


if __name__ == "__main__":
    main()
