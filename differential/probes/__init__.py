"""A small kernel for each instruction, and for each behaviour that the simulator had to guess."""

from tlasim import _native

from . import ascend910b, cores, cube, registers, scalar
from .probe import Probe

__all__ = ["Probe", "probed_instructions", "probes_for"]


def probes_for(chip: _native.Chip) -> list[Probe]:
    probes = [*scalar.probes(), *cores.probes(2 * chip.clusters)]
    if chip.arch == "3510":
        probes += [
            *cores.mutex_probes(),
            *scalar.simt_probes(),
            *registers.probes(),
            *cube.probes(),
        ]
    else:
        probes += ascend910b.probes()
    return probes


def probed_instructions(probe: Probe) -> tuple[str, ...]:
    return () if probe.guess else probe.instructions or (probe.name,)
