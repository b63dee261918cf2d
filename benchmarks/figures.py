"""One measured figure beside its peer and its target. `make bench` gathers them into a table."""

import json
import os
from dataclasses import asdict, dataclass


@dataclass
class Figure:
    work: str
    ours: float
    unit: str
    beside: str | None = None
    peer: float | None = None
    ratio: float | None = None  # The target: at most this many times the peer's figure,
    most: float | None = None  # or at most this much, over the peer's figure if there is one.

    @property
    def limit(self) -> float | None:
        if self.ratio is not None:
            return self.ratio * self.peer
        return None if self.most is None else self.most + (self.peer or 0)

    @property
    def met(self) -> bool:
        return self.limit is None or self.ours <= self.limit

    def cells(self) -> list[str]:
        def amount(value: float) -> str:
            return f"{value:,.0f} {self.unit}" if value >= 100 else f"{value:.3g} {self.unit}"

        peer = ratio = target = ""
        if self.peer is not None:
            peer = f"{self.beside}: {amount(self.peer).strip()}"
            ratio = f"{self.ours / self.peer:.3g}" if self.peer and self.most is None else ""
        if self.ratio is not None:
            target = f"{self.ratio:g}"
        elif self.most is not None:
            target = amount(self.most).strip() + (" more" if self.peer is not None else "")
        verdict = "" if self.met else ", missed"
        return [self.work, amount(self.ours).strip(), peer, ratio, target + verdict]


def report(*fields, **more) -> bool:
    figure = Figure(*fields, **more)
    work, ours, peer, ratio, target = figure.cells()
    parts = [ours, peer, ratio and f"ratio {ratio}", target and f"target {target}"]
    print(f"{work}: {'; '.join(filter(None, parts))}", flush=True)
    if file := os.environ.get("BENCH_FIGURES"):
        with open(file, "a") as figures:
            print(json.dumps(asdict(figure)), file=figures)
    return figure.met


def percentile(values: list[float], percent: int) -> float:
    return sorted(values)[min(len(values) * percent // 100, len(values) - 1)]
