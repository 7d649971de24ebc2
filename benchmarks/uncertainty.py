"""Coverage and width of the intervals, and false alarms and power of the paired test, in simulated studies.

Usage: python benchmarks/uncertainty.py [coverage] [widths] [comparisons] [protocols]

It prints the tables of docs/uncertainty.md: those named, or all.
"""

import sys
from collections.abc import Iterable

import common  # noqa: F401 - it makes the tests' simulation importable
import simulation
from simulation import Design

from lesionlab.core.learning.metrics import METRICS

SEEDS = range(100_000, 101_000)  # the tests use others
SIZES = (5, 10, 25, 150)
RECALLS = (0.6, 0.8, 0.9, 0.98)
# The recall of two classifiers, and the share of their noise that they have in common.
EQUAL_RIVALS = [(0.6, 0.6, 0), (0.8, 0.8, 0.5), (0.8, 0.8, 0.99), (0.98, 0.98, 0.5)]
UNEQUAL_RIVALS = [(0.85, 0.75, 0.5), (0.85, 0.8, 0.9), (0.98, 0.9, 1)]


def _row(cells: Iterable[object]) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def _header(*titles: object) -> None:
    print()
    _row(titles)
    print("|" + "---|" * len(titles))


def coverage() -> None:
    """Print the lowest coverage over the recalls and over every kind of interval, by design and then by kind."""
    lowest_of_kind: dict[tuple[str, str], float] = {}
    _header("Design", *SIZES)
    for title, design_of in simulation.DESIGNS.items():
        lowest = dict.fromkeys(SIZES, 1.0)
        for size in SIZES:
            for recall in RECALLS:
                for kind, share in simulation.coverage(design_of(size, recall), SEEDS).items():
                    lowest[size] = min(lowest[size], share)
                    lowest_of_kind[kind] = min(lowest_of_kind.get(kind, 1), share)
        _row([title, *(f"{share:.1%}" for share in lowest.values())])
    _header("Interval", *(title for title, _ in METRICS.values()))
    for source in ("cell", "all", "part"):
        shares = [lowest_of_kind.get((source, name)) for name in METRICS]
        _row([source, *("" if share is None else f"{share:.1%}" for share in shares)])


def widths() -> None:
    """Print mean widths in points for two equal classes, with the plain bootstrap's in brackets."""
    sizes = (*SIZES, 1000)
    _header("Metric", "True score", *sizes)
    for recall in (0.6, 0.8, 0.98):
        designs = [Design((size, size), (recall, recall)) for size in sizes]
        found = [simulation.widths(design, SEEDS[:200]) for design in designs]
        truth = simulation.true_scores(designs[0])[0]
        for name, (title, _) in METRICS.items():
            pairs = [each[name] for each in found]
            _row([title, f"{truth[name]:.1%}", *(f"{100 * ours:.1f} ({100 * plain:.1f})" for ours, plain in pairs)])


def _compare(title: str, size: int, rivals: tuple[float, float, float]) -> tuple[dict, dict]:
    own, other, likeness = rivals
    design = simulation.DESIGNS[title](size, own)
    rival = simulation.DESIGNS[title](size, other).recalls
    return simulation.comparisons(design, rival, likeness, SEEDS)


def comparisons() -> None:
    """Print the lowest coverage of a difference and the most false alarms over all metrics, and then the power."""
    titles = ["Two equal classes", "Against 150 negatives", "Three unequal classes", "One to six images of a lesion"]
    found = {}
    _header("Design", *SIZES)
    for title in titles:
        cells = []
        for size in SIZES:
            for rivals in EQUAL_RIVALS + UNEQUAL_RIVALS:
                found[title, size, rivals] = _compare(title, size, rivals)
            covered = min(min(found[title, size, rivals][0].values()) for rivals in EQUAL_RIVALS + UNEQUAL_RIVALS)
            false_alarms = max(max(found[title, size, rivals][1].values()) for rivals in EQUAL_RIVALS)
            cells.append(f"{covered:.1%}, {false_alarms:.1%}")
        _row([title, *cells])
    _header("Recalls", "Shared noise", *SIZES)
    for rivals in UNEQUAL_RIVALS:
        own, other, likeness = rivals
        powers = [found[titles[0], size, rivals][1] for size in SIZES]
        cells = [f"{power['balanced_accuracy']:.0%}, {power['auc']:.0%}" for power in powers]
        _row([f"{own:.0%} and {other:.0%}", f"{likeness:.0%}", *cells])


def protocols() -> None:
    """Print coverage and false alarms for models that are fitted, on 300 lesions."""
    _header("Protocol", "Coverage", "Equal recipes called different")
    for protocol in simulation.PROTOCOLS:
        _row([protocol, *(f"{share:.1%}" for share in simulation.rates(protocol, 1000))])


TABLES = {table.__name__: table for table in (coverage, widths, comparisons, protocols)}
for name in sys.argv[1:] or TABLES:
    TABLES[name]()
