"""The fast paths behind the layers: tensors in, tensors out. Nothing here imports a layer.

`rnn` is what the recurrent back ends `rnn_cpu` and `rnn_cuda` share. `ntm_cpu` runs a Neural Turing Machine, and
`decoder_cpu` a decoder's attention. `cpu` has the SIMD primitives and the launcher of all CPU kernels. Layers import
Numba and Triton only when they first need a kernel. Shapes follow the legend in `qa_zoo.layers`.
"""
