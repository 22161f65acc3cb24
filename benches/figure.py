"""One row of the benchmark's table."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

HEADER = "| Work | Figure | Measured | Target | Met |\n|---|---|---|---|---|"


@dataclass(frozen=True)
class Figure:
    work: str
    name: str
    value: float
    unit: str = ""
    under: float | None = None
    at_least: float | None = None
    at_most: float | None = None

    @property
    def met(self) -> bool | None:
        if self.under is not None:
            return self.value < self.under
        if self.at_most is not None:
            return self.value <= self.at_most
        return None if self.at_least is None else self.value >= self.at_least

    def row(self) -> str:
        bounds = {"under": self.under, "at least": self.at_least, "at most": self.at_most}
        target = "".join(f"{word} {self._shown(n)}" for word, n in bounds.items() if n is not None)
        met = {True: "yes", False: "**no**", None: ""}[self.met]
        return f"| {self.work} | {self.name} | {self._shown(self.value)} | {target} | {met} |"

    def _shown(self, amount: float) -> str:
        digits = f"{amount:,.0f}" if amount >= 100 else f"{amount:.3g}"
        return f"{digits} {self.unit}".strip()


def p99(samples: Sequence[float]) -> float:
    return sorted(samples)[math.ceil(len(samples) * 0.99) - 1]
