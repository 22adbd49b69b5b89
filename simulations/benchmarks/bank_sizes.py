"""Benchmark every kind of bank, and one with ten times its items, through each interface.

    DIAGNOSE_DATA=... python simulations/benchmarks/bank_sizes.py [KIND ...]

It prints a Markdown table. A cell has the figure for the bank, and then that for the larger one.
"""

import contextlib
import functools
import random
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import requests
from attrs import evolve
from engine import measure_live_step
from http_load import API_KEY, LoadGenerator
from interfaces import load_banks, measure_command, print_header, print_row

import diagnose as dx
from diagnose.service import server
from diagnose.service.app import create_app

SCALE = 10
SESSION_COUNT = 30
MAX_ANSWER_COUNT = 10
COMMAND_TIMEOUT_SECONDS = 60


def enlarge_bank(bank: dx.Bank) -> dx.Bank:
    """Return the bank with `SCALE` copies of each item, which differ in id and wording."""

    def copy_item(item: dx.Item, number: int) -> dx.Item:
        parts = [copy_item(part, number) for part in item.parts]
        return evolve(item, id=f"{item.id}-{number}", text=f"{item.text} ({number})", parts=parts)

    items = [copy_item(item, number) for number in range(SCALE) for item in bank.items]
    return evolve(bank, items=items, parent_bank=None)


def choose_answer(item: dx.Item, rng: random.Random) -> dict[str, object]:
    """Return the body of a random answer."""
    if item.is_typed:
        return {"item": item.id, "text": rng.choice(item.options).listed_answer}
    part_answers = {part.id: rng.choice(part.options).id for part in item.parts}
    return {"item": item.id, "option": part_answers or rng.choice(item.options).id}


def measure_requests(base_url: str, bank: dx.Bank, bank_path: Path) -> dict[str, float]:
    """Upload the bank and give tests on it. Return the median milliseconds of each request."""
    client = requests.Session()
    client.headers["Authorization"] = f"Bearer {API_KEY}"
    durations = defaultdict(list)

    def send_request(label: str, method: str, path: str, **arguments: object) -> requests.Response:
        start_time = time.perf_counter()
        response = client.request(method, base_url + path, **arguments)
        durations[label].append(1000 * (time.perf_counter() - start_time))
        response.raise_for_status()
        return response

    name = bank_path.stem
    headers = {"Content-Type": "application/toml"}
    send_request("Upload", "PUT", f"/banks/{name}", data=bank_path.read_bytes(), headers=headers)
    items = {item.id: item for item in bank.items}
    rng = random.Random(0)
    for _ in range(SESSION_COUNT):
        state = send_request("Start", "POST", "/sessions", json={"bank": name}).json()
        while state["item"] and state["answered"] < MAX_ANSWER_COUNT:
            body = choose_answer(items[state["item"]["id"]], rng)
            path = f"/sessions/{state['id']}/answers"
            state = send_request("Answer", "POST", path, json=body).json()
    send_request("Report", "GET", f"/report?bank={name}")
    send_request("Export", "GET", f"/export?bank={name}")
    return {f"{label}, ms": statistics.median(values) for label, values in durations.items()}


def measure_bank(base_url: str, bank: dx.Bank, bank_path: Path) -> dict[str, str]:
    """Return each column's text for one bank."""
    dx.save_bank(bank, bank_path)
    run_command = functools.partial(measure_command, timeout_seconds=COMMAND_TIMEOUT_SECONDS)
    simulation = "simulate", bank_path, "--scorer", "bayes", "--examinees", 100
    cells = {
        "Items": f"{len(bank.items):,}",
        "Live step, ms": f"{1000 * measure_live_step(bank, dx.Policy(), 3):.2f}",
        "`check`, s": f"{run_command('check', bank_path):.1f}",
        "`simulate`, s": f"{run_command(*simulation):.1f}",
    }
    milliseconds = measure_requests(base_url, bank, bank_path)
    return cells | {label: f"{value:,.0f}" for label, value in milliseconds.items()}


def main() -> None:
    """Run the benchmark on the kinds of bank named on the command line, or on all."""
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        banks = load_banks(directory)
        settings, _ = server.prepare_database([], str(directory / "sizes.db"), key=API_KEY)
        app_factory = functools.partial(create_app, settings)
        with contextlib.closing(LoadGenerator(app_factory, 1)) as load:
            base_url = f"http://127.0.0.1:{load.port}"
            for index, kind in enumerate(sys.argv[1:] or banks):
                usual = measure_bank(base_url, banks[kind], directory / f"{kind}.toml")
                large_path = directory / f"large-{kind}.toml"
                large = measure_bank(base_url, enlarge_bank(banks[kind]), large_path)
                if not index:
                    print_header("Bank", *usual)
                print_row([kind, *(f"{usual[column]} / {large[column]}" for column in usual)])


if __name__ == "__main__":
    main()
