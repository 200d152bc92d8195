"""Load `serve` with clients on this machine, each of which asks SQuAD's development questions one at a time.

python -m experiments.serving RUN [--clients 16] [--seconds 60]
"""

import json
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from itertools import cycle
from statistics import quantiles
from time import perf_counter, sleep

import psutil

from experiments.arguments import parser_for
from qa_zoo.config.compose import compose
from qa_zoo.data.corpus import Corpus


def client(port: int, bodies: list[str], deadline: float) -> list[tuple[int, float]]:
    """Give each request's status and seconds."""
    connection, results = HTTPConnection("127.0.0.1", port), []
    for body in cycle(bodies):
        if (start := perf_counter()) > deadline:
            break
        connection.request("POST", "/predict", body.encode(), {"Content-Type": "application/json"})
        response = connection.getresponse()
        response.read()
        results.append((response.status, perf_counter() - start))
    return results


def main() -> None:
    """Print the rate, the latency, and the server's memory as time goes on."""
    parser = parser_for(__doc__)
    parser.add_argument("run")
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--seconds", type=float, default=60)
    arguments = parser.parse_args()
    examples = Corpus.from_config(compose(["data=squad"])["data"]).examples("validation", Counter())
    bodies = [json.dumps({"passage": example.context, "question": example.question}) for example in examples]

    command = [sys.executable, "-m", "qa_zoo", "serve", arguments.run, "--port", "0"]
    with (
        psutil.Popen(command, stderr=subprocess.PIPE, text=True) as server,
        ThreadPoolExecutor(arguments.clients) as pool,
    ):
        try:
            port = int(server.stderr.readline().rpartition(":")[2])
            deadline, share = perf_counter() + arguments.seconds, len(bodies) // arguments.clients
            clients = [pool.submit(client, port, bodies[n * share :], deadline) for n in range(arguments.clients)]
            megabytes = []
            for _ in range(6):
                sleep(arguments.seconds / 6)
                megabytes.append(server.memory_info().rss // 2**20)
            statuses, seconds = zip(*(result for own in clients for result in own.result()), strict=True)
        finally:
            server.terminate()
    cuts = quantiles(seconds, n=100)
    print(f"{len(statuses) / arguments.seconds:.0f} requests/s; statuses {dict(Counter(statuses))}")
    print(f"median {1e3 * cuts[49]:.0f} ms, 99th percentile {1e3 * cuts[98]:.0f} ms; MiB {megabytes}")


if __name__ == "__main__":
    main()
