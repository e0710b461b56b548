import pytest
import torch

import autorec_lite as al
from autorec_lite.training import choose_device, hardware, seeded


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="PyTorch has no oneDNN")
def test_the_fast_layer_is_a_linear_layer(monkeypatch):
    monkeypatch.setattr(hardware, "_onednn_is_faster", lambda: True)
    with seeded(0):
        layer, x = hardware.FastLinear(300, 400), torch.randn(5, 300, requires_grad=True)
    outputs = layer(x), x @ layer.weight.T + layer.bias
    assert "Dense" in outputs[0].grad_fn.name()
    torch.testing.assert_close(*outputs)
    inputs = [x, *layer.parameters()]
    torch.testing.assert_close(*(torch.autograd.grad(y.square().sum(), inputs) for y in outputs))


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="PyTorch has no oneDNN")
@pytest.mark.parametrize(
    ("name", "instructions", "chosen"),
    [("AMD EPYC", "AVX512", True), ("AMD EPYC", "AVX2", False), ("Intel Xeon", "AVX512", False)],
)
def test_onednn_is_for_amd_with_avx512_only(monkeypatch, name, instructions, chosen):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"cpu_name": name})
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: instructions)
    assert hardware._onednn_is_faster.__wrapped__() is chosen


def test_the_fast_layer_is_a_linear_layer_in_bfloat16_too():
    with seeded(0):
        layer, x = hardware.FastLinear(300, 400), torch.randn(5, 300)
    with torch.autocast("cpu", torch.bfloat16):
        rounded = layer(x)
    assert rounded.dtype == torch.bfloat16
    outputs = rounded.float(), x @ layer.weight.T + layer.bias
    torch.testing.assert_close(*outputs, atol=0.015, rtol=0)
    gradients = (torch.autograd.grad(y.sum(), [*layer.parameters()]) for y in outputs)
    torch.testing.assert_close(*gradients, atol=0.05, rtol=0.01)


@pytest.mark.parametrize(
    ("card", "device"), [((6, 1), "cpu"), ((8, 9), "cuda"), ((9, 0), "cpu"), ((13, 0), "cuda")]
)
def test_auto_takes_only_a_gpu_that_pytorch_has_code_for(monkeypatch, notices, card, device):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: card)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_86", "compute_120"])
    assert (choose_device("auto").type, len(notices())) == (device, device == "cpu")


@pytest.mark.parametrize("device", ["auto", torch.device("cpu")])
def test_a_driver_that_is_too_old_does_not_stop_work_on_the_cpu(
    ratings, tmp_path, monkeypatch, device
):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    for name in ("init", "get_rng_state", "manual_seed_all"):
        monkeypatch.setattr(torch.cuda, name, None)
    model = al.AutoRec(hidden=2, epochs=1, device=device).fit(ratings)
    model.save(tmp_path / "model")
    assert al.load_model(tmp_path / "model").recommend(user=1).equals(model.recommend(user=1))
    with pytest.raises(ValueError, match="no CUDA device"):
        choose_device("cuda")
