"""Benchmark the 15-skill network against pyAgrum, and a step among 20 co-occurring misconceptions.

python simulations/benchmarks/network.py
"""

import resource
import sys

import numpy as np
import pyagrum as gum
from agrum import build_bayes_net
from engine import RUN_COUNT, SPEEDUP, run_session
from timing import BENCHMARK_DIRECTORY, measure_seconds, print_measurement

import diagnose as dx

sys.path.insert(0, str(BENCHMARK_DIRECTORY.parent))
from biomass_stand_in import build_stand_in_bank

TEST_LENGTH = 20
POLICY = dx.Policy(stop=f"Posterior(0.95) | MaxItems({TEST_LENGTH})")


class AgrumEngine:
    """An adaptive test in pyAgrum, in the fastest formulation that was tried.

    The network holds only the skills. Each task's likelihood is a factor on a binary evidence node,
    and each footprint is a joint target. The outcome tables are taken from the bank's space.
    """

    def __init__(self, bank: dx.Bank) -> None:
        self.space = bank.space
        self.bayes_net = build_bayes_net(bank, include_observables=False)
        self.footprints = [
            [bank.model.skills[index].id for index in scope] for scope in self.space.scopes
        ]
        self.outcome_tables = [
            task.build_outcome_table(self.space.max_outcome_count) + 1e-30
            for task in self.space.tasks
        ]
        self.conditional_entropies = [
            -(table * np.log(table)).sum(0) for table in self.outcome_tables
        ]
        for item, footprint in zip(bank.items, self.footprints, strict=True):
            self.bayes_net.add(gum.RangeVariable(item.id, "", 0, 1))
            for skill_id in reversed(footprint):
                self.bayes_net.addArc(skill_id, item.id)

    def run_test(self, codes: np.ndarray) -> list[str]:
        """Return the ids of the selected items, given response codes of shape (item_count,)."""
        items = self.space.items
        for item, task, code in zip(items, self.space.tasks, codes, strict=True):
            likelihood = task.compute_likelihood(np.array([code]))[0]
            table = np.stack([1 - likelihood, likelihood], 1)
            self.bayes_net.cpt(item.id).fillWith(table.ravel().tolist())
        inference = gum.LazyPropagation(self.bayes_net)
        inference.setNumberOfThreads(1)
        for footprint in self.footprints:
            inference.addJointTarget(set(footprint))
        selected_ids = []
        for _ in range(TEST_LENGTH):
            inference.makeInference()
            information = np.full(len(items), -np.inf)
            for index, item in enumerate(items):
                if item.id not in selected_ids:
                    information[index] = self._compute_information(inference, index)
            selected_ids.append(items[information.argmax()].id)
            inference.addEvidence(selected_ids[-1], 1)
        return selected_ids

    def _compute_information(self, inference: gum.LazyPropagation, item_index: int) -> float:
        """Return the mutual information between an item's outcome and its footprint."""
        footprint = self.footprints[item_index]
        joint = inference.jointPosterior(set(footprint))
        posterior = joint.reorganize(footprint[::-1]).toarray().ravel()
        predicted = self.outcome_tables[item_index] @ posterior
        return -predicted @ np.log(predicted) - self.conditional_entropies[item_index] @ posterior


def benchmark_network(*, scattered: bool, examinee_count: int = 500) -> None:
    """Compare live and simulated steps with pyAgrum, which must select the same items.

    Each figure is the median of `RUN_COUNT` runs.
    """
    bank = build_stand_in_bank(scattered=scattered)
    print("Tasks over any skills:" if scattered else "Tasks within one domain:")
    responses = dx.draw_responses(bank, 1)
    answers = responses.answers(0)
    session = run_session(bank, POLICY, answers)
    dx.simulate(bank, POLICY, examinees=examinee_count)
    peak_megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024

    peer = AgrumEngine(bank)
    (codes,), _ = responses.get_item_codes()
    assert peer.run_test(codes) == list(session.answers)
    runs = []
    for _ in range(RUN_COUNT):
        live = measure_seconds(lambda: run_session(bank, POLICY, answers))
        batch = measure_seconds(lambda: dx.simulate(bank, POLICY, examinees=examinee_count), 1)
        reference = measure_seconds(lambda: peer.run_test(codes))
        runs.append([live, reference, reference / live, reference * examinee_count / batch])
    live_seconds, peer_seconds, live_speedup, simulated_speedup = np.median(runs, 0)

    cell_count = bank.space.graph.junction_tree.clique_cell_count
    label = f"A live step, with {cell_count:,} cells in the largest clique"
    print_measurement(label, live_seconds / TEST_LENGTH * 1e3, "ms")
    label = f"  against pyAgrum's {peer_seconds / TEST_LENGTH * 1e3:.1f} ms"
    print_measurement(label, live_speedup, SPEEDUP, minimum=2)
    label = "A simulated step, against pyAgrum's"
    print_measurement(label, simulated_speedup, SPEEDUP, minimum=20)
    print_measurement("  peak memory", peak_megabytes, "MB", maximum=500)


def benchmark_co_occurring() -> None:
    """Measure a live step on 120 items, each keyed to 6 of 20 co-occurring misconceptions."""
    rng = np.random.default_rng(0)
    items = []
    for item_index in range(120):
        keyed_ids = [f"m{index}" for index in rng.choice(20, 6, replace=False)]
        distractors = [
            dx.Option(option_id, keys=keys.tolist())
            for option_id, keys in zip("bcd", np.array_split(keyed_ids, 3), strict=True)
        ]
        options = [dx.Option("a", correct=True), *distractors]
        items.append(dx.Item(f"q{item_index}", options=options))
    bank = dx.Bank(items, model=dx.Keyed(co_occurring=True))
    answers = dx.draw_responses(bank, 1).answers(0)
    step_count = run_session(bank, dx.Policy(), answers).length
    seconds = measure_seconds(lambda: run_session(bank, dx.Policy(), answers))
    label = "A live step among 20 co-occurring misconceptions"
    print_measurement(label, seconds / step_count * 1e3, "ms", maximum=20)


if __name__ == "__main__":
    benchmark_network(scattered=False)
    benchmark_network(scattered=True)
    benchmark_co_occurring()
