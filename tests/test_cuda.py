"""On a computer with a GPU, each neural model must learn there what it learns on the CPU."""

import pytest
import torch

import autorec_lite as al

NAMES = [name for name in al.PRESETS if "device" in al.make_model(name).get_params()]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
def test_cuda_scores_as_the_cpu_does(split, user_split, subtests):
    for name in NAMES:
        ranks = isinstance(al.make_model(name), al.RankingModel)
        data, metric = (user_split, "ndcg@100") if ranks else (split, "rmse")
        on_cpu, on_gpu = (
            al.evaluate(al.make_model(name, device=device).fit(data.train), data.test)[metric]
            for device in ("cpu", "cuda")
        )
        with subtests.test(name):  # the two draw different random numbers
            assert on_gpu == pytest.approx(on_cpu, rel=0.05)
