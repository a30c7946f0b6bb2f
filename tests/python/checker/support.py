"""Short ways to write small kernels, and to look at what they draw."""

import numpy as np
from kernel_helpers import launch, marked_line

import tlasim.tla as tla

PIPES = tla.pipes


def findings(kernel, *arguments, block_num=1):
    try:
        result = launch(kernel, *arguments, block_num=block_num)
    except tla.TlaExecutionError as error:
        assert any(finding.severity == "error" for finding in error.findings), error
        return list(error.findings)
    assert all(finding.severity == "warning" for finding in result.findings)
    return result.findings


def the_finding(found, kind, severity="error"):
    """The one finding of this kind."""
    matching = [
        finding for finding in found if (finding.kind, finding.severity) == (kind, severity)
    ]
    assert len(matching) == 1, "\n".join(map(str, found))
    return matching[0]


def lines(finding):
    return [location.line for location in finding.locations]


def marked(kernel, *marks):
    """The lines that end in `# mark`."""
    return [marked_line(kernel, f"# {mark}")[0] for mark in marks]


def ramp(*shape, dtype=np.float32):
    return np.arange(np.prod(shape)).reshape(shape).astype(dtype)


def row(matrix, index):
    shape = tla.make_shape(1, matrix.shape[1])
    return tla.tile_view(matrix, shape, tla.make_coord(index, 0))


def signal(flag):
    tla.set_flag(flag)
    tla.wait_flag(flag)


def order(source, target):
    signal(tla.flag(f"{source.name} to {target.name}", source, target))
