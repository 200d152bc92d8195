import os

os.environ["HF_HUB_OFFLINE"] = "1"  # The hub's client reads this once, on import.
if "PYTEST_XDIST_WORKER" in os.environ:  # Workers share the cores, so their idle threads must not spin.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
