"""Coverage and width of the intervals, and false alarms and power of the paired test, in simulated studies.

Usage: python benchmarks/uncertainty.py [coverage] [widths] [comparisons] [splittings]

It prints the tables of docs/uncertainty.md: those named, or all.
"""

from collections.abc import Iterable
from functools import cache
from itertools import product
from typing import NamedTuple

import common
import simulation
from simulation import Design

from lesionlab.core.learning.metrics import METRICS


class Rivals(NamedTuple):
    """Two simulated classifiers."""

    recall: float
    other_recall: float
    shared_noise: float  # the share of their noise that they have in common


class Rates(NamedTuple):
    """How often each thing happened in the comparisons of two rivals, by metric."""

    covered: dict[str, float]  # the interval of the difference held the truth
    called_different: dict[str, float]


SEEDS = range(100_000, 101_000)  # the tests use others
SIZES = (5, 10, 25, 150)  # lesions of the smallest class
RECALLS = (0.6, 0.8, 0.9, 0.98)
EQUAL_RIVALS = [Rivals(0.6, 0.6, 0), Rivals(0.8, 0.8, 0.5), Rivals(0.8, 0.8, 0.99), Rivals(0.98, 0.98, 0.5)]
UNEQUAL_RIVALS = [Rivals(0.85, 0.75, 0.5), Rivals(0.85, 0.8, 0.9), Rivals(0.98, 0.9, 1)]
COMPARED_DESIGNS = (
    "Two equal classes",
    "Against 150 negatives",
    "Three unequal classes",
    "One to six images of a lesion",
)


def _print_row(entries: Iterable[object]) -> None:
    print("|", " | ".join(map(str, entries)), "|", flush=True)


def _print_header(*titles: object) -> None:
    print()
    _print_row(titles)
    print("|" + "---|" * len(titles))


def coverage() -> None:
    """Print the lowest coverage over the recalls and over every kind of interval, by design and then by kind."""
    lowest_of_kind: dict[tuple[str, str], float] = {}
    _print_header("Design", *SIZES)
    for title, design_of in simulation.DESIGNS.items():
        lowest_of_size = dict.fromkeys(SIZES, 1.0)
        for size, recall in product(SIZES, RECALLS):
            for kind, share in simulation.coverage(design_of(size, recall), SEEDS).items():
                lowest_of_size[size] = min(lowest_of_size[size], share)
                lowest_of_kind[kind] = min(lowest_of_kind.get(kind, 1), share)
        _print_row([title, *(f"{share:.1%}" for share in lowest_of_size.values())])

    _print_header("Interval", *(metric.title for metric in METRICS.values()))
    for source in ("cell", "all", "part"):
        shares = [lowest_of_kind.get((source, name)) for name in METRICS]
        entries = ["" if share is None else f"{share:.1%}" for share in shares]
        _print_row([source, *entries])


def widths() -> None:
    """Print mean widths in points for two equal classes, with the plain bootstrap's in brackets."""
    sizes = (*SIZES, 1000)
    _print_header("Metric", "True score", *sizes)
    for recall in (0.6, 0.8, 0.98):
        designs = [Design((size, size), (recall, recall)) for size in sizes]
        widths_by_size = [simulation.widths(design, SEEDS[:200]) for design in designs]
        truth = simulation.true_scores(designs[0]).overall
        for name, metric in METRICS.items():
            pairs = [by_metric[name] for by_metric in widths_by_size]
            entries = [f"{100 * ours:.1f} ({100 * plain:.1f})" for ours, plain in pairs]
            _print_row([metric.title, f"{truth[name]:.1%}", *entries])


@cache
def _rates(title: str, size: int, rivals: Rivals) -> Rates:
    design_of = simulation.DESIGNS[title]
    other_recalls = design_of(size, rivals.other_recall).recalls
    return Rates(*simulation.comparisons(design_of(size, rivals.recall), other_recalls, rivals.shared_noise, SEEDS))


def _worst_rates(title: str, size: int) -> str:
    covered = []
    false_alarms = []
    for rivals in EQUAL_RIVALS + UNEQUAL_RIVALS:
        covered.extend(_rates(title, size, rivals).covered.values())
    for rivals in EQUAL_RIVALS:
        false_alarms.extend(_rates(title, size, rivals).called_different.values())
    return f"{min(covered):.1%}, {max(false_alarms):.1%}"


def comparisons() -> None:
    """Print the lowest coverage of a difference and the most false alarms over all metrics, and then the power."""
    _print_header("Design", *SIZES)
    for title in COMPARED_DESIGNS:
        _print_row([title, *(_worst_rates(title, size) for size in SIZES)])

    _print_header("Recalls", "Shared noise", *SIZES)
    for rivals in UNEQUAL_RIVALS:
        powers = [_rates("Two equal classes", size, rivals).called_different for size in SIZES]
        entries = [f"{power['balanced_accuracy']:.0%}, {power['auc']:.0%}" for power in powers]
        _print_row([f"{rivals.recall:.0%} and {rivals.other_recall:.0%}", f"{rivals.shared_noise:.0%}", *entries])


def splittings() -> None:
    """Print coverage and false alarms for models that are fitted, on 300 lesions, under each splitting."""
    _print_header("Splitting", "Coverage", "Equal recipes called different")
    for splitting in simulation.SPLITTINGS:
        shares = simulation.rates(splitting, trials=1000)
        _print_row([splitting, *(f"{share:.1%}" for share in shares)])


TABLES = {table.__name__: table for table in (coverage, widths, comparisons, splittings)}

if __name__ == "__main__":
    parser = common.parser_for(__doc__)
    parser.add_argument("tables", nargs="*")
    names = parser.parse_args().tables or list(TABLES)
    if not set(names) <= set(TABLES):
        parser.error(f"the tables are {', '.join(TABLES)}")
    for name in names:
        TABLES[name]()
