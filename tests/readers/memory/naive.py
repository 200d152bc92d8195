"""The papers' equations for one sequence, a slot and a head at a time, in NumPy's float64."""

import numpy as np


def numbers(tensor):
    return tensor.detach().double().numpy()


def linear(layer, x):
    return numbers(layer.weight) @ x + (0 if layer.bias is None else numbers(layer.bias))


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    return np.exp(x) / np.exp(x).sum()


def lstm(cell, x, h, c):
    sums = numbers(cell.weight_ih) @ x + numbers(cell.weight_hh) @ h + numbers(cell.bias_ih + cell.bias_hh)
    i, f, g, o = np.split(sums, 4)
    c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
    return sigmoid(o) * np.tanh(c), c


def gru(weights, x, h):
    """`weights` are in PyTorch's order."""
    weight_ih, weight_hh, bias_ih, bias_hh = map(numbers, weights)
    given, recalled = np.split(weight_ih @ x + bias_ih, 3), np.split(weight_hh @ h + bias_hh, 3)
    r, z = sigmoid(given[0] + recalled[0]), sigmoid(given[1] + recalled[1])
    return (1 - z) * np.tanh(given[2] + r * recalled[2]) + z * h


def address(memory, emitted, previous):
    slots, width = memory.shape
    key, (beta, g, *s, gamma) = np.tanh(emitted[:width]), emitted[width : width + 6]
    beta, g, s, gamma = np.log1p(np.exp(beta)), sigmoid(g), softmax(np.array(s)), 1 + np.log1p(np.exp(gamma))
    cosines = np.array([key @ row / np.sqrt(key @ key + 1e-8) / np.sqrt(row @ row + 1e-8) for row in memory])
    gated = g * softmax(beta * cosines) + (1 - g) * previous
    shifted = np.array([sum(s[d + 1] * gated[(i - d) % slots] for d in (-1, 0, 1)) for i in range(slots)])
    return shifted**gamma / (shifted**gamma).sum()


class Heads:
    def __init__(self, layer):
        self.layer, self.weights = layer, [softmax(logits) for logits in numbers(layer.start)]

    def move(self, memory, control):
        emitted = np.split(linear(self.layer.linear, control).clip(-20, 20), len(self.weights))
        self.weights = [address(memory, own, previous) for own, previous in zip(emitted, self.weights, strict=True)]
        return emitted

    def read(self, memory, control):
        self.move(memory, control)
        return np.concatenate([sum(w[i] * row for i, row in enumerate(memory)) for w in self.weights])

    def write(self, memory, control):
        emitted, width, memory = self.move(memory, control), memory.shape[1], memory.copy()
        for i in range(len(memory)):
            for own, w in zip(emitted, self.weights, strict=True):
                memory[i] *= 1 - w[i] * sigmoid(own[-2 * width : -width])
            for own, w in zip(emitted, self.weights, strict=True):
                memory[i] += w[i] * np.tanh(own[-width:])
        return memory


def machine(name, reader, inputs, a, b):
    """Yield each step's logits, and the first read head's weights."""
    parts = reader.machine
    first = second = np.full(parts.memory_shape, 1e-6)
    writers, heads, r = (
        [Heads(layer) for layer in parts.writers],
        Heads(parts.reader),
        np.tanh(numbers(parts.first_reads)),
    )
    h1 = c1 = h2 = c2 = np.zeros(parts.hidden)
    for x in inputs:
        h1, c1 = lstm(parts.controller[0], np.concatenate([x, r]), h1, c1)
        below = np.concatenate([x, r, h1]) if parts.skip else h1
        h2, c2 = lstm(parts.controller[1], below, h2, c2) if name == "ntm_coupled" else (h1, c1)
        first = writers[0].write(first, h1)
        if name == "ntm":
            second = first
        elif name == "ntm_hidden":
            second = a * second + b * first
        else:
            second = a * writers[1].write(second, h2) + b * first
        r = heads.read(second, h2)
        yield linear(reader.output, np.concatenate([h2, r])).clip(-20, 20), heads.weights[0]
