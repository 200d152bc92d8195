"""METEOR 1.5 (Denkowski and Lavie 2014): the authors' Java program, which `pycocoevalcap` ships."""

import shutil
import subprocess
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

from qa_zoo.metrics.overlap import Segment
from qa_zoo.terminal import console

_JAR = "pycocoevalcap/meteor/meteor-1.5.jar"
_JAVA_OPTIONS = ("-Xmx2G", "-XX:+UseSerialGC", "-Dfile.encoding=UTF-8", "-Duser.language=en")


def command() -> list[str] | None:
    """Say how to start the program, if it and Java are installed."""
    try:
        jar = Path(str(metadata.distribution("pycocoevalcap").locate_file(_JAR)))
    except metadata.PackageNotFoundError:
        return None
    java = shutil.which("java")
    return [java, *_JAVA_OPTIONS, "-jar", str(jar), "-", "-", "-stdio", "-l", "en", "-norm"] if java else None


def score(segments: Sequence[Segment]) -> dict[str, float]:
    """Give a corpus's `meteor` as a percentage, or else say why not and give nothing."""
    if (arguments := command()) is None:
        console.print("No METEOR score: it needs Java and `pip install 'qa-zoo[meteor]'`.")
        return {}
    try:
        return {"meteor": 100 * _run(arguments, segments)}
    except (OSError, ValueError):
        console.print(f"No METEOR score: `{' '.join(arguments)}` stopped without giving one.")
        return {}


def _run(arguments: list[str], segments: Sequence[Segment]) -> float:
    """Ask for each segment's statistics, and then for their scores, of which the last is the corpus's."""
    pipe = subprocess.PIPE
    with subprocess.Popen(arguments, stdin=pipe, stdout=pipe, encoding="utf-8", errors="replace") as java:
        assert java.stdin
        assert java.stdout
        statistics = []
        for hypothesis, references in segments:
            texts = (" ".join(tokens).replace("|||", "") for tokens in (*(references or [[]]), hypothesis))
            print("SCORE", *texts, sep=" ||| ", file=java.stdin, flush=True)
            statistics.append(java.stdout.readline().strip())
        print("EVAL", *statistics, sep=" ||| ", file=java.stdin)
        java.stdin.close()
        _, corpus = java.stdout.read().split()[len(segments) - 1 :]
    return float(corpus)
