"""Prints what .venv needs from PyPI. The argument is the folder that holds torch, or empty."""

import sys
from importlib import metadata
from pathlib import Path

if sys.version_info >= (3, 11):
    import tomllib
else:  # nothing but pip is installed yet
    from pip._vendor import tomli as tomllib


def torch_needs_numpy_1(folder: str) -> bool:
    for torch in metadata.distributions(name="torch", path=[folder]):
        return tuple(int(part) for part in torch.version.split(".")[:2]) < (2, 3)
    return False


def main(torch_folder: str) -> None:
    settings = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))
    wanted = settings["build-system"]["requires"] + settings["project"]["dependencies"]
    wanted += settings["dependency-groups"]["demo"]
    if torch_folder:
        wanted += settings["dependency-groups"]["check"]
        if torch_needs_numpy_1(torch_folder):
            wanted.append("numpy<2")
    print(*wanted, sep="\n")


if __name__ == "__main__":
    main(sys.argv[1])
