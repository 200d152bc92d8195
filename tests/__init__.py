import os

os.environ["HF_HUB_OFFLINE"] = "1"  # The hub's client reads this once, on import.
