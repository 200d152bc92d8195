"""Network parts that readers share.

Shapes use one legend: B batch, T passage tokens, Q question tokens, D input width, H hidden units.
`True` in a mask means a real token.
"""
