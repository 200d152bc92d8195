"""The modules that readers share. Their fast paths are in `qa_zoo.kernels`.

Shapes use one legend: B batch, T passage tokens, Q question tokens, D input width, H hidden units.
`True` in a mask means a real token.
"""
