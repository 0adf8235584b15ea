"""Thirty users on one server, three of them running the largest simulations."""

import random
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import psutil
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import ClientConnection, connect

from benchmarks.timing import Row, format_duration
from tcore.measures import resolve_measures
from tests.helpers.browser import run_server

DURATION_SECONDS = 60
PAUSE_SECONDS = (2, 6)
STUDENT_COUNT = 27
MAX_IDLE_CPU_PERCENT = 5
# Each user moves one slider of one of these, and no two of them have the same seed.
EXERCISES = [
    ("trace", "source=sine&n=1000&noise={}"),
    ("trace", "source=quadratic&delta={}"),
    ("trace", "source=ring&kernel=gaussian&noise={}"),
    ("ace", "source=ozone&kappa={}"),
    ("ace", "source=log_noise&n=2000&noise={}"),
    ("compare", "source=parabola&noise={}"),
]
LARGEST_SIMULATIONS = [
    ("null", "source=normal_regression&n=1000&reps=20000&kernel=laplacian&view=slices"),
    ("power", "source=poisson_regression&n=1000&reps=5000&kernels=true"),
    (
        "power",
        "source=ring&n=1000&reps=5000&"
        + "&".join(f"measures={m.name}" for m in resolve_measures(None)),
    ),
]


class User:
    """Speaks Streamlit's protocol without a browser, since thirty browsers would be the load."""

    def __init__(self, socket: ClientConnection) -> None:
        self.socket, self.error_count = socket, 0

    def request_page(self, page: str, query: str) -> None:
        message = BackMsg()
        message.rerun_script.page_name, message.rerun_script.query_string = page, query
        self.socket.send(message.SerializeToString())

    def wait_for_page(self, deadline: float = np.inf) -> float:
        """Read until the page has finished, or until `deadline`.

        Returns the time at which both a chart and a metric had arrived.
        """
        first_times = {"plotly_chart": np.inf, "metric": np.inf}
        while time.monotonic() < deadline:
            message = ForwardMsg.FromString(
                self.socket.recv(timeout=DURATION_SECONDS, decode=False)
            )
            element_type = message.delta.new_element.WhichOneof("type")
            self.error_count += element_type in ("exception", "alert")
            if element_type in first_times:
                first_times[element_type] = min(first_times[element_type], time.monotonic())
            if message.WhichOneof("type") == "script_finished":
                break
        return max(first_times.values())

    def run_exercise(self, seed: int, deadline: float) -> list[tuple[float, float]]:
        """Return the seconds from each request to its main result, and to the page's end."""
        rng, latencies = random.Random(seed), []
        page, query = EXERCISES[seed % len(EXERCISES)]
        for value in rng.sample(range(100), 100):
            time.sleep(rng.uniform(*PAUSE_SECONDS))
            if (start := time.monotonic()) > deadline:
                break
            self.request_page(page, f"{query.format(value / 100)}&seed={seed}")
            result_time = self.wait_for_page()
            latencies.append((result_time - start, time.monotonic() - start))
        return latencies


def _list_processes(server: psutil.Process) -> list[psutil.Process]:
    return [server, *server.children(recursive=True)]


def _measure_cpu_percent(server: psutil.Process, seconds: float) -> float:
    """Return the load of the server and its workers over `seconds`, as a percentage of a core."""
    processes = _list_processes(server)
    for process in processes:
        process.cpu_percent()
    time.sleep(seconds)
    return float(sum(process.cpu_percent() for process in processes))


def run() -> Iterator[Row]:
    with run_server() as server:
        process = psutil.Process(server.pid)
        address = f"{server.url.replace('http', 'ws')}/_stcore/stream"
        with (
            ExitStack() as connections,
            ThreadPoolExecutor(STUDENT_COUNT + len(LARGEST_SIMULATIONS)) as pool,
        ):
            users = [
                User(connections.enter_context(connect(address, max_size=None, proxy=None)))
                for _ in range(STUDENT_COUNT + len(LARGEST_SIMULATIONS))
            ]
            for page, query in EXERCISES:
                users[0].request_page(page, query.format(1))
                users[0].wait_for_page()
            # The server is idle once its background warm-up has ended.
            while _measure_cpu_percent(process, 1) > MAX_IDLE_CPU_PERCENT:
                pass
            deadline = time.monotonic() + DURATION_SECONDS
            for user, link in zip(users[STUDENT_COUNT:], LARGEST_SIMULATIONS, strict=True):
                user.request_page(*link)
                pool.submit(user.wait_for_page, deadline)
            students = [
                pool.submit(users[k].run_exercise, k, deadline) for k in range(STUDENT_COUNT)
            ]
            megabytes = []
            while time.monotonic() < deadline:
                time.sleep(1)
                megabytes.append(sum(p.memory_info().rss for p in _list_processes(process)) / 1e6)
            latencies = np.concatenate([student.result() for student in students])
        time.sleep(3)
        cpu_percent = _measure_cpu_percent(process, 3)

    for stage, seconds in zip(("chart and numbers", "whole page"), latencies.T, strict=True):
        median, quantile = map(float, np.quantile(seconds, [0.5, 0.95]))
        job = f"{len(seconds)} single-sample updates in {DURATION_SECONDS} s: {stage}"
        measured = f"median {format_duration(median)}; 95% within **{format_duration(quantile)}**"
        yield Row(job, measured, "0.5 s", quantile <= 0.5)
    errors = sum(user.error_count for user in users)
    yield Row("Errors", str(errors), "0", errors == 0)
    halfway = max(megabytes[: DURATION_SECONDS // 2])
    yield Row("Server's peak memory", f"{halfway:,.0f} MB halfway, {max(megabytes):,.0f} MB in all")
    yield Row(
        "Server's load once all have left",
        f"{cpu_percent:.0f}% of a core",
        "idle",
        cpu_percent < MAX_IDLE_CPU_PERCENT,
    )
