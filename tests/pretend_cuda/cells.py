"""The fused recurrent cells that PyTorch has only for CUDA, in plain operations."""

import torch


def lstm(from_input, from_hidden, cell, input_bias=0, hidden_bias=0):
    i, f, g, o = (from_input + from_hidden + input_bias + hidden_bias).chunk(4, 1)
    i, f, g, o = i.sigmoid(), f.sigmoid(), g.tanh(), o.sigmoid()
    new_cell = f * cell + i * g
    return o * new_cell.tanh(), new_cell, torch.cat([i, f, g, o], 1)


def lstm_backward(d_hidden, d_cell, cell, new_cell, gates, has_bias):
    i, f, g, o = gates.chunk(4, 1)
    d_hidden, d_cell = (torch.zeros_like(cell) if given is None else given for given in (d_hidden, d_cell))
    squashed = new_cell.tanh()
    d_cell = d_cell + d_hidden * o * (1 - squashed**2)
    d_gates = torch.cat(
        [
            d_cell * g * i * (1 - i),
            d_cell * cell * f * (1 - f),
            d_cell * i * (1 - g**2),
            d_hidden * squashed * o * (1 - o),
        ],
        1,
    )
    return d_gates, d_cell * f, d_gates.sum(0)


def gru(from_input, from_hidden, hidden, input_bias=0, hidden_bias=0):
    input_r, input_z, input_n = (from_input + input_bias).chunk(3, 1)
    hidden_r, hidden_z, hidden_n = (from_hidden + hidden_bias).chunk(3, 1)
    r, z = (input_r + hidden_r).sigmoid(), (input_z + hidden_z).sigmoid()
    n = (input_n + r * hidden_n).tanh()
    return n + z * (hidden - n), torch.cat([r, z, n, hidden, hidden_n], 1)


def gru_backward(d_hidden, saved, has_bias):
    r, z, n, hidden, hidden_n = saved.chunk(5, 1)
    d_n, d_z = d_hidden * (1 - z) * (1 - n**2), d_hidden * (hidden - n) * z * (1 - z)
    d_r = d_n * hidden_n * r * (1 - r)
    d_from_input, d_from_hidden = torch.cat([d_r, d_z, d_n], 1), torch.cat([d_r, d_z, d_n * r], 1)
    return d_from_input, d_from_hidden, d_hidden * z, d_from_input.sum(0), d_from_hidden.sum(0)
