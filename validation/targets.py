"""The architectures that are validated, and which numbers of their chip files are fitted."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]


@dataclass(frozen=True)
class Unknown:
    """A number that no source gives, or gives too loosely. `ties` are keys that share its value.

    The fit starts from `guess` and is drawn towards it, so a guess must not come from the rows. An
    int stays whole. Times grow with an unknown, or with its inverse if it `is_rate`.
    """

    key: str
    guess: float
    least: float = 1
    is_rate: bool = False
    ties: tuple[str, ...] = ()

    def rounded(self, value: float) -> float:
        value = float(f"{max(value, self.least):.3g}")
        return round(value) if isinstance(self.guess, int) else value


def overrides_of(unknowns: Iterable[Unknown], values: Mapping[str, float]) -> dict[str, float]:
    """The chip's keys and numbers for these values of the unknowns."""
    return {key: values[each.key] for each in unknowns for key in (each.key, *each.ties)}


@dataclass(frozen=True)
class Target:
    """The rows whose `arch` this is are fitted together, and reported as `page`.md and .svg.

    The page counts the rows whose error is at most `close`. Sources differ by about `overhead_us`
    in what they count as a launch; with `offsets`, each family's own share is added to its rows.
    `slow_rows` take too long for the fit, and are only predicted.
    """

    arch: str
    title: str
    page: str
    chip_file: Path
    unknowns: tuple[Unknown, ...]
    close: float = 0.25
    overhead_us: float = 1.0
    offsets: bool = False
    slow_rows: tuple[str, ...] = ()

    @property
    def folds_file(self) -> Path:
        return ROOT / "validation" / "folds" / f"{self.arch}.csv"

    @property
    def offsets_file(self) -> Path:
        return self.folds_file.with_name(f"{self.arch}-offsets.csv")


_ASCEND_950 = Target(
    "3510",
    "Ascend 950",
    "validation",
    ROOT / "models" / "chips" / "ascend950.toml",
    (
        # The vendor gives about 1 us for a kernel's own start, and 1 to 5 us more for a mixed one.
        Unknown("launch.cold_ns", 1000),
        Unknown("launch.mixed_first_ns", 1584, least=584),
        Unknown("sync.cluster_cycles", 50),
        Unknown("dma.requests_in_flight", 128, is_rate=True),
        # A scalar miss, less the start-up of a copy.
        Unknown("hbm.latency_cycles", 280),
        # A quarter of a DRAM burst, and a whole one.
        Unknown("hbm.row_bytes", 8.0),
        Unknown("hbm.unaligned_bytes", 32.0),
        Unknown("hbm.write_factor", 1.2),
        # No less than one vector core takes on an idle chip: 105 ns and 91 ns, less the start.
        Unknown(
            "route.gm_to_ub.latency_cycles", 144, least=144, ties=("route.gm_to_l1.latency_cycles",)
        ),
        Unknown("route.ub_to_gm.latency_cycles", 120, least=120),
        # Each piece of a row straddles two sectors.
        Unknown("route.l0c_to_gm.unaligned_factor", 2.0),
    ),
)

_ASCEND_910B = Target(
    "2201",
    "Ascend 910B",
    "validation-910b",
    ROOT / "models" / "chips" / "ascend910b.toml",
    (
        # The vendor gives both 1.2 us and 20 us for a launch: their geometric mean. A mixed one
        # takes 1 to 5 us more.
        Unknown("launch.cube_first_ns", 4900, least=1200, ties=("launch.vector_first_ns",)),
        Unknown("launch.mixed_first_ns", 7900, least=2200),
        # The 950's fitted number.
        Unknown("hbm.latency_cycles", 233),
        # Between the two that the vendor's cost model gives for one core on an idle chip.
        Unknown(
            "route.gm_to_ub.latency_cycles", 180, least=150, ties=("route.gm_to_l1.latency_cycles",)
        ),
        # The least power of two that sustains the published rates over the published latencies.
        Unknown("dma.requests_in_flight", 64, is_rate=True),
        # The nominal rate, which the sources give for no particular part.
        Unknown("hbm.gb_per_s", 1800, is_rate=True),
    ),
    close=0.35,
    # Narrow enough that what all sources count goes to the chip's own launch cost.
    overhead_us=3.0,
    offsets=True,
    slow_rows=("pto-03", *(f"mm-{number:02}" for number in (1, 2, *range(7, 14), 24))),
)

TARGETS = {target.arch: target for target in (_ASCEND_950, _ASCEND_910B)}
DEFAULT_ARCH = _ASCEND_950.arch
