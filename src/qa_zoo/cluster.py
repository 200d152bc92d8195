"""What torchrun and Slurm say of this process, before Lightning can."""

import os
from typing import NamedTuple

from qa_zoo.errors import InputError


class Ranks(NamedTuple):
    """The processes that a launcher has started for one job."""

    per_node: int
    nodes: int


def launched_ranks() -> Ranks | None:
    """Count the ranks that torchrun or `srun` has started, if this process is one of them."""
    if "LOCAL_WORLD_SIZE" in os.environ:
        per_node = int(os.environ["LOCAL_WORLD_SIZE"])
        return Ranks(per_node, int(os.environ["WORLD_SIZE"]) // per_node)
    if not _is_one_of_several_tasks():
        return None
    tasks, nodes = int(os.environ["SLURM_NTASKS"]), int(os.environ.get("SLURM_NNODES", "1"))
    if tasks % nodes:
        raise InputError(f"Slurm has started {tasks} tasks on {nodes} nodes. Give srun --ntasks-per-node.")
    os.environ.setdefault("SLURM_NTASKS_PER_NODE", str(tasks // nodes))  # Lightning insists on it.
    return Ranks(tasks // nodes, nodes)


def _is_one_of_several_tasks() -> bool:
    """A batch script and an interactive shell see their allocation's `SLURM_NTASKS` too, but are one process."""
    if int(os.environ.get("SLURM_NTASKS", "1")) == 1 or os.environ.get("SLURM_JOB_NAME") in ("bash", "interactive"):
        return False
    is_a_step = "SLURM_STEP_ID" in os.environ
    if not is_a_step and os.environ.get("SLURM_PROCID", "0") != "0":
        raise InputError("This is one of several Slurm tasks, but of no job step. Start them all with one srun.")
    return is_a_step


def launched_from_outside() -> bool:
    """Tell whether this process is one rank of several already."""
    return "LOCAL_RANK" in os.environ or _is_one_of_several_tasks()


def is_first_process() -> bool:
    """Tell whether this process is the one that writes the run folder."""
    places = ("RANK", "LOCAL_RANK", "NODE_RANK", "GROUP_RANK", "SLURM_PROCID")
    return all(os.environ.get(name, "0") == "0" for name in places)


def is_restarted() -> bool:
    """Tell whether Slurm or torchrun has started this job before."""
    return any(int(os.environ.get(name, "0")) for name in ("SLURM_RESTART_COUNT", "TORCHELASTIC_RESTART_COUNT"))
