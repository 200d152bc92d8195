"""The readers: a folder for each family, a base class with the family's loss, and a file for each paper.

Shapes use one legend: B batch, T passage tokens, Q question tokens, H hidden units.
"""
