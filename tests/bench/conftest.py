"""The fixture `compare`, which times work beside its floor, and the table that ends a run."""

import statistics
import time

import pytest

HEADINGS = ("Work", "Ours", "Beside", "Theirs", "Ratio", "At most")
ROWS = []


def _seconds(side):
    start = time.perf_counter()
    own_figure = side()
    return own_figure if isinstance(own_figure, float) else time.perf_counter() - start


def _target(value, at_most, unit):
    if at_most is None:
        return ""
    return f"{at_most:g}{unit}" + (" MISSED" if value > at_most else "")


class Comparison:
    def __call__(self, work, ours, beside, at_most=None, rounds=15, reset=lambda: None):
        """Times `ours` against each function in the dict `beside`.

        `at_most` is the target for the first ratio, or a dict of targets with the keys of `beside`.
        The sides take turns, and take turns at going first, so that drift falls on all alike.
        `reset` runs after each side, and is not timed.
        """
        sides = [(side, []) for side in (ours, *beside.values())]
        for number in range(rounds + 1):
            first = number % len(sides)
            for side, samples in sides[first:] + sides[:first]:
                samples.append(_seconds(side))
                reset()
        our, *others = (statistics.median(samples[1:]) for _, samples in sides)
        targets = at_most if isinstance(at_most, dict) else {next(iter(beside)): at_most}
        for name, their in zip(beside, others):
            ROWS.append((work, f"{our * 1000:,.1f} ms", name, f"{their * 1000:,.1f} ms",
                         f"{our / their:.2f}×", _target(our / their, targets.get(name), "×")))

    def figure(self, work, value, unit, at_most=None):
        """Records a figure that has no floor, such as memory."""
        ROWS.append((work, f"{value:,.1f} {unit}", "", "", "", _target(value, at_most, f" {unit}")))


@pytest.fixture
def compare():
    return Comparison()


def pytest_terminal_summary(terminalreporter):
    if ROWS:
        widths = [max(map(len, column)) for column in zip(HEADINGS, *ROWS)]
        terminalreporter.section("medians")
        for row in HEADINGS, ["-" * width for width in widths], *ROWS:
            terminalreporter.line(f"| {' | '.join(map(str.ljust, row, widths))} |")
