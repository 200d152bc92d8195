"""The pytest plugin that installs the device. `$PRETEND_CUDA_GUARD` is the library that `guard.cpp` compiles to."""

import ctypes
import os
from unittest.mock import Mock

import pytest

ctypes.CDLL(os.environ["PRETEND_CUDA_GUARD"])  # PyTorch looks for its back ends as it is imported.


@pytest.fixture
def pretend_cuda(monkeypatch):
    import torch
    from transformers import PreTrainedModel

    from qa_zoo.kernels import rnn_cuda
    from tests.pretend_cuda import device, recurrence
    from tests.pretend_cuda.graphs import pretend_graphs

    answers = {
        "_lazy_init": None,
        "set_device": None,
        "manual_seed_all": None,
        "is_current_stream_capturing": False,
        "is_available": True,
        "is_bf16_supported": True,
        "device_count": 1,
        "current_device": 0,
        "get_device_capability": (9, 0),
        "get_device_name": "Pretend",
    }
    for name, answer in answers.items():
        monkeypatch.setattr(torch.cuda, name, Mock(return_value=answer))
    monkeypatch.setattr(torch.cuda, "default_generators", [torch.default_generator])
    monkeypatch.setattr(torch.Tensor, "pin_memory", torch.Tensor.clone)
    monkeypatch.setattr(rnn_cuda, "kernels", recurrence.kernels)
    for layer in (torch.nn.GRU, torch.nn.LSTM):
        monkeypatch.setattr(layer, "forward", recurrence.as_cudnn(layer.forward))
    save = PreTrainedModel.save_pretrained  # It looks for tied weights by their addresses, and these tensors have none.

    def save_from_host(model, folder):
        save(model, folder, state_dict={name: weight.cpu() for name, weight in model.state_dict().items()})

    monkeypatch.setattr(PreTrainedModel, "save_pretrained", save_from_host)
    pretend_graphs(monkeypatch)
    torch.__future__.set_overwrite_module_params_on_conversion(True)  # A parameter's `data` cannot change its class.
    with torch.autograd.set_multithreading_enabled(False), device.FromPythonValues(), device.Factories():
        yield
