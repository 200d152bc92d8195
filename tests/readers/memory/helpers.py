import torch

from tests.helpers import example

WORDS = [example("Al ran.", "Who?", "Al"), example("Bo hid in the old shed.", "Who hid?", "Bo")]
LABELS = "+task.labels=[Al,Bo,Cy]"


@torch.no_grad()
def scaled(module, factor):
    """Larger weights make heads that differ, where the initial ones all do about the same."""
    for parameter in module.parameters():
        parameter.copy_(factor * (parameter + 0.05 * torch.randn_like(parameter)))
    return module


def outputs_and_gradients(machine, inputs, lengths):
    inputs = inputs.clone().requires_grad_()
    outputs = machine(inputs, lengths)
    loss = (outputs * torch.arange(outputs.numel(), device=inputs.device).view_as(outputs).sin()).sum()
    return [outputs, *torch.autograd.grad(loss, [inputs, *machine.parameters()])]
