# shellcheck shell=bash
# Makes .venv. It is built on an interpreter that has a CPU torch, because PyPI's torch for Linux
# is a CUDA build. Every other package comes from PyPI.

TORCH_PREFIX=${XDG_CACHE_HOME:-$HOME/.cache}/tlasim/torch
TORCH_LINK=cpu-torch.pth

is_recent_python() { "$1" -c 'import sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null; }

has_cpu_torch() {
  is_recent_python "$1" &&
    "$1" -c 'import sys, torch; sys.exit(bool(torch.version.cuda or torch.version.hip))' 2>/dev/null
}

install_conda_torch() {
  command -v micromamba >/dev/null || return 1
  say "Installing conda-forge's CPU torch in $TORCH_PREFIX"
  micromamba create --yes --quiet --prefix "$TORCH_PREFIX" --override-channels \
    --channel conda-forge python=3.11 pytorch-cpu >&2
}

# Sets base_python to an interpreter with a CPU torch, which it installs if there is none.
choose_python_with_torch() {
  if [[ -n ${TLASIM_PYTHON:-} ]]; then
    base_python=$TLASIM_PYTHON
    has_cpu_torch "$base_python" ||
      die "TLASIM_PYTHON=$base_python is not a Python 3.10 or later with a CPU-only torch" 3
    return
  fi
  for base_python in python3 "$TORCH_PREFIX/bin/python"; do
    if has_cpu_torch "$base_python"; then return; fi
  done
  if install_conda_torch && has_cpu_torch "$base_python"; then return; fi
  require_system torch
  base_python=/usr/bin/python3
  has_cpu_torch "$base_python" ||
    die "found no CPU-only torch: install one and name its interpreter in TLASIM_PYTHON" 3
}

choose_any_python() {
  # Debian's comes first because its headers and its venv module are known to be installed.
  for base_python in ${TLASIM_PYTHON:+"$TLASIM_PYTHON"} /usr/bin/python3 python3; do
    if is_recent_python "$base_python"; then return; fi
  done
  die "found no Python 3.10 or later: name one in TLASIM_PYTHON" 3
}

create_venv() {
  say "Creating .venv from $base_python"
  # Resolved first, since the interpreter may be that of the .venv about to be cleared.
  local torch_folder='' executable
  executable=$("$base_python" -c 'import sys; print(sys._base_executable)')
  if [[ $1 == torch ]]; then
    torch_folder=$("$base_python" -c 'import os, torch; print(os.path.dirname(*torch.__path__))')
  fi
  "$executable" -m venv --clear "$VENV"
  printf '%s' "$torch_folder" >"$VENV/torch-folder"
  printf '%s' "${TLASIM_PYTHON:-}" >"$VENV/chosen-python"
}

venv_is_usable() {
  [[ -x $VENV/bin/python && -f $VENV/chosen-python ]] || return 1
  [[ -z ${TLASIM_PYTHON:-} || $TLASIM_PYTHON == "$(<"$VENV/chosen-python")" ]] || return 1
  [[ $1 != torch || -d $(<"$VENV/torch-folder") ]]
}

# Installs what pyproject.toml lists, unless that is what was installed last time.
install_requirements() {
  local torch_folder site wanted
  torch_folder=$(<"$VENV/torch-folder")
  wanted=$("$VENV/bin/python" scripts/lib/requirements.py "$torch_folder")
  [[ ! -f $VENV/installed || $wanted != "$(<"$VENV/installed")" ]] || return 0

  say "Installing Python packages"
  site=$("$VENV/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
  # While torch's folder is visible, pip would settle for the NumPy beside it.
  rm -f "$site/$TORCH_LINK" "$VENV/installed"
  "$VENV/bin/python" -m pip install --quiet --requirement <(echo "$wanted")
  [[ -z $torch_folder ]] || echo "$torch_folder" >"$site/$TORCH_LINK"
  echo "$wanted" >"$VENV/installed"
}

# require_venv torch|plain. A plain one has neither torch nor the test tools and linters.
require_venv() {
  if ! venv_is_usable "$1"; then
    if [[ $1 == torch ]]; then choose_python_with_torch; else choose_any_python; fi
    create_venv "$1"
  fi
  install_requirements
}
