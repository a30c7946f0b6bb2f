"""Prepares each interpreter that starts under `tla-run`, which puts this folder on PYTHONPATH.

A child process may be any Python 3, with or without tlasim, so this imports little and late.
"""

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import ModuleType, TracebackType
    from typing import Any

_FOLDER = os.path.dirname(os.path.abspath(__file__))
_MISSING_DEVICE = 3


def _add_npu_to_torch() -> None:
    from importlib.util import find_spec

    if find_spec("tlasim"):
        from tlasim.run.npu import install

        install()


class _TorchLoader:
    """Adds the npu device once torch has loaded, as the real torch_npu's autoloading does."""

    def __init__(self, loader: "Any") -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> "Any":
        return getattr(self._loader, name)

    def exec_module(self, module: "Any") -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        _add_npu_to_torch()


def _real_torch_npu() -> "ModuleSpec | None":
    """The vendor's package, if it is installed and kernels run on a board."""
    if os.environ.get("TLASIM_DEVICE") != "hardware":
        return None
    folders = [folder for folder in sys.path if os.path.abspath(folder) != _FOLDER]
    return PathFinder.find_spec("torch_npu", folders)


class _Finder:
    """Prefers the stand-ins even to packages beside the script, which precede PYTHONPATH."""

    def find_spec(
        self, name: str, path: "Sequence[str] | None" = None, target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name in ("torch", "torch_npu") and _real_torch_npu() is not None:
            return _real_torch_npu() if name == "torch_npu" else None
        if name in ("catlass", "torch_npu"):
            return PathFinder.find_spec(name, [_FOLDER])
        if name != "torch":
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if spec.loader is not None:
                    spec.loader = _TorchLoader(spec.loader)  # type: ignore[assignment]
                return spec
        return None


def _shorten_tla_errors() -> None:
    usual_hook = sys.excepthook

    def hook(
        kind: "type[BaseException]", error: BaseException, traceback: "TracebackType | None"
    ) -> None:
        errors = sys.modules.get("tlasim.errors")
        if errors and isinstance(error, errors.TlaError) and not errors.verbose_errors():
            print(error, file=sys.stderr)
        else:
            usual_hook(kind, error, traceback)
        if errors and isinstance(error, errors.TlaRuntimeUnavailableError):
            sys.exit(_MISSING_DEVICE)

    sys.excepthook = hook


def _run_hidden_sitecustomize() -> None:
    """Runs the module that Python would have found without us, and gives it back its name."""
    folders = [os.path.abspath(folder) for folder in sys.path]
    spec = PathFinder.find_spec("sitecustomize", sys.path[folders.index(_FOLDER) + 1 :])
    if spec is not None and spec.loader is not None:
        from importlib.util import module_from_spec

        module = sys.modules["sitecustomize"] = module_from_spec(spec)
        spec.loader.exec_module(module)


if __name__ == "sitecustomize":
    sys.meta_path.insert(0, _Finder())
    if os.environ.pop("TLASIM_WATCH_OWNER", None) == str(os.getpid()):
        from tlasim.watch_lines import answer_for_command

        answer_for_command()
    try:
        _run_hidden_sitecustomize()
    finally:
        _shorten_tla_errors()
