"""The constants of addressing, which the kernels and the plain layer must agree on. This module needs no Numba."""

CLIP = 20.0  # on the heads' parameters, before their activations
NORM_EPSILON = 1e-8  # under each norm's square root, so that an empty slot has a cosine and a gradient
LOG_EPSILON = 1e-12
SCALARS = 6  # After its key, a head has a key strength β, a gate g, three shift weights s and a sharpness γ.
