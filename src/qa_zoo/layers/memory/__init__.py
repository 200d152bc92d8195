"""External memory. Shapes add to the legend: N slots, W numbers in a slot, K heads."""

from qa_zoo.layers.memory.machine import Machine, Mixing

__all__ = ["Machine", "Mixing"]
