"""Check this machine's GPU in under eight minutes, and write one JSON file to attach to a bug report.

    python -m experiments.check_gpu [--output FILE]

It runs the `gpu` tests, trains each family briefly against `backend=stock`, and times the steps. Each stage has a
process and a time limit of its own, so that a crash or a hang is recorded and the others go on. The exit status is 1
if a test or a comparison failed. A missed speed goal is only recorded.
"""

import json
import platform
import subprocess
import sys
import tempfile
import time
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import torch

from experiments.arguments import parser_for
from experiments.machine import describe_machine
from qa_zoo.devices import gpu_fault

GOALS = {"stock": 10.0, "bound": 2.0}
TIMED = ("gated_attention", "dynamic_chunk_v2", "hotpot_bi_attention", "mhpgm, equal", "pointer_generator, See")
_ROOT = Path(__file__).parents[1]
_PACKAGES = ("qa-zoo", "torch", "triton", "pytorch-lightning", "transformers", "numba")
_OUTPUT_KEPT = 4000  # characters, from the end


class Stage(NamedTuple):
    """Python's arguments, in which RESULTS stands for the file that they write; and the seconds that they may take."""

    arguments: list[str]
    seconds: float


STAGES = {
    "tests": Stage(["-m", "pytest", "-q", "-m", "gpu", "--junitxml", "RESULTS", "tests"], 180),
    "training": Stage(["-m", "experiments.against_stock", "--output", "RESULTS"], 130),
    "speed": Stage(["-m", "experiments.families", *TIMED, "--output", "RESULTS"], 150),
}


def run_stage(name: str, stage: Stage) -> dict[str, Any]:
    """Run a stage, and read whatever it wrote before it ended."""
    with tempfile.TemporaryDirectory() as folder:
        results, start = Path(folder, "results"), time.monotonic()
        command = [sys.executable, *(argument.replace("RESULTS", str(results)) for argument in stage.arguments)]
        try:
            done = subprocess.run(
                command, cwd=_ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=stage.seconds
            )
            state, output = "failed" if done.returncode else "passed", done.stdout
        except subprocess.TimeoutExpired as timeout:
            state, output = "timed out", timeout.stdout or b""
        found = _READERS[name](results) if results.exists() else {}
    seconds, tail = round(time.monotonic() - start, 1), output.decode(errors="replace")[-_OUTPUT_KEPT:]
    return {"state": state, "seconds": seconds, "results": found, "output": tail.replace(str(Path.home()), "~")}


def _test_outcomes(path: Path) -> dict[str, list[str]]:
    outcomes: dict[str, list[str]] = {"passed": [], "failure": [], "error": [], "skipped": []}
    for case in ElementTree.parse(path).iter("testcase"):
        outcome = next((child.tag for child in case if child.tag in outcomes), "passed")
        outcomes[outcome].append(case.attrib["name"])
    return outcomes


def _against_goals(path: Path) -> dict[str, Any]:
    rows = json.loads(path.read_text())
    for row in rows.values():
        row["speed_up"] = {other: round(row[other] / row["ours"], 2) for other in GOALS if other in row}
        row["missed_goals"] = [other for other, ratio in row["speed_up"].items() if ratio < GOALS[other]]
    return rows


_READERS = {"tests": _test_outcomes, "training": lambda path: json.loads(path.read_text()), "speed": _against_goals}


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def check(output: Path) -> bool:
    """Write the report after each stage, and tell whether all passed."""
    fault = gpu_fault(0) if torch.cuda.device_count() else "PyTorch sees no GPU"
    report: dict[str, Any] = {
        "system": f"{platform.platform()}, Python {platform.python_version()}, CUDA {torch.version.cuda}",
        "packages": {package: _version(package) for package in _PACKAGES},
        "gpu_fault": fault,
        "stages": {},
    }
    if fault:
        print(f"Nothing can be checked: {fault}.")
    else:
        report["machine"] = describe_machine()
    output.write_text(json.dumps(report, indent=1) + "\n")
    for name, stage in {} if fault else STAGES.items():
        found = report["stages"][name] = run_stage(name, stage)
        print(f"{name}: {found['state']} in {found['seconds']:.0f} s", flush=True)
        output.write_text(json.dumps(report, indent=1) + "\n")
    print(f"Wrote {output}")
    return not fault and all(found["state"] == "passed" for found in report["stages"].values())


def main() -> None:
    """Check, and exit with the verdict."""
    parser = parser_for(__doc__)
    parser.add_argument("--output", type=Path, default=Path(time.strftime("gpu-check-%Y%m%d-%H%M%S.json")))
    output = parser.parse_args().output
    if output.exists():
        parser.error(f"{output} already exists")
    sys.exit(0 if check(output) else 1)


if __name__ == "__main__":
    main()
