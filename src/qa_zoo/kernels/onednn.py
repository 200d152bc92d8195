"""Whether the fast paths that rest on oneDNN may be taken."""

import torch


def has_onednn() -> bool:
    """Tell whether oneDNN serves. Without it, as on a Mac, a convolution is far slower than a plain product."""
    return torch.backends.mkldnn.is_available() and bool(torch.backends.mkldnn.enabled)
