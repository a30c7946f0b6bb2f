# shellcheck shell=bash
# Sourced first by every script: moves to the checkout's root and holds what they share.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
# shellcheck disable=SC2034 # the scripts use it
VENV=$PWD/.venv

say() { printf '\n== %s\n' "$*" >&2; }

die() {
  printf '%s: %s\n' "${0##*/}" "$1" >&2
  exit "${2:-1}"
}

# Prints the calling script's leading comment.
show_help() { sed -n '2,/^$/s/^# \?//p' "scripts/${0##*/}"; }

# Ends the script for an argument that it has no use for itself.
help_or_refuse() {
  case $1 in
    -h | --help) show_help && exit 0 ;;
    *) die "unknown argument '$1'; see --help" 2 ;;
  esac
}

is_debian_12() { grep -qsx 'VERSION_CODENAME=bookworm' /etc/os-release; }

# Installs those of the named Debian packages that are missing.
install_packages() {
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ! is_debian_12; then
    die "this is not Debian 12, so nothing was installed. Install your system's equivalents of
  ${missing[*]}
and run this again with TLASIM_SKIP_APT=1." 3
  fi
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "as root, run: apt-get install ${missing[*]}" 3
    as_root=(sudo)
  fi
  say "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get -o DPkg::Lock::Timeout=300 install -y -qq --no-install-recommends "${missing[@]}"
}

# Installs the named groups of cmake/debian-packages.txt.
require_system() {
  [[ -z ${TLASIM_SKIP_APT:-} ]] || return 0
  local group packages=()
  for group in "$@"; do
    mapfile -t -O "${#packages[@]}" packages < \
      <(awk -v group="$group" '$1 == group { print $2 }' cmake/debian-packages.txt)
  done
  install_packages "${packages[@]}"
}

# run_example ENVIRONMENT FOLDER: takes the example through an installation's commands.
run_example() (
  local root=$PWD bin=$1/bin
  rm -rf "$2"
  mkdir -p "$2"
  cd "$2"
  say "tla-run examples/matmul.py --save kernel.bin"
  "$bin/tla-run" "$root/examples/matmul.py" --save kernel.bin
  say "tla-sim kernel.bin --out out.h5"
  "$bin/tla-sim" kernel.bin --out out.h5
  "$bin/python" "$root/scripts/lib/check_product.py" out.h5
)

# Lists the files that git has or would add, each ended by a NUL. Arguments narrow the list.
project_files() {
  local file
  list_with_git -z --cached --others --exclude-standard -- "$@" | while IFS= read -rd '' file; do
    [[ ! -f $file ]] || printf '%s\0' "$file"
  done
}

# An unpacked archive is no repository, but an empty one still applies .gitignore to it.
list_with_git() {
  if [[ -e .git ]]; then
    git ls-files "$@"
  else
    git init --quiet --bare build/empty.git
    git --git-dir build/empty.git --work-tree . ls-files "$@"
  fi
}

# step NAME COMMAND...: carries on after a failure, so that one run shows them all.
failed_steps=()
step() {
  local start=$SECONDS verdict=passed
  say "$1"
  "${@:2}" || { verdict=FAILED && failed_steps+=("$1"); }
  echo "$1 $verdict in $((SECONDS - start)) s" >&2
}

finish_steps() { ((${#failed_steps[@]} == 0)) || die "failed: ${failed_steps[*]}"; }
