"""An "npu" device for a CPU torch.

An npu tensor is a CPU tensor whose class says otherwise. This lives apart from the `torch_npu`
stand-in so that `import torch` can add the device without the script seeming to import torch_npu.
"""

import sys


def install() -> None:
    """Adds the device to torch, once."""
    # Under tla-run this import may itself call install(), so it comes before the check.
    import torch  # noqa: F401

    if "torch.npu" not in sys.modules:
        from .patches import patch_torch

        patch_torch()
