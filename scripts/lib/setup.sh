# shellcheck shell=bash
# What the scripts share: finding or installing the things that they need.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache=${TAZUNA_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/tazuna}
llama_cpp_build=9222
micromamba_guide=https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html

say() { printf '%s\n' "$*" >&2; }
die() { say "$*"; exit 1; }
have() { command -v "$1" >/dev/null; }

is_installed() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

# need_packages NAME...: installs those of Debian's packages that are missing.
need_packages() {
  if ! have apt-get; then
    say "This system has no apt. If a step fails, install its equivalents of: $*"
    return
  fi
  local package missing=() sudo=()
  for package; do is_installed "$package" || missing+=("$package"); done
  ((${#missing[@]})) || return 0

  say "Installing with apt-get: ${missing[*]}"
  if ((EUID != 0)); then
    have sudo || die "There is no sudo. As root, run: apt-get install ${missing[*]}"
    sudo=(sudo)
  fi
  "${sudo[@]}" apt-get update -qq >&2
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

need_build_packages() {
  local boost=""
  # Debian 12's default is Boost 1.74.
  if grep -qs '^VERSION_CODENAME=bookworm' /etc/os-release; then boost=1.81; fi
  need_packages clang-19 cmake ninja-build ccache pkg-config libssl-dev libjemalloc-dev \
    libsimdjson-dev libyaml-cpp-dev libcli11-dev zlib1g-dev libfmt-dev libsqlite3-dev \
    libpq-dev libre2-dev libpcre2-dev libicu-dev prometheus-cpp-dev libprotozero-dev \
    libjs-chart.js "libboost$boost-dev" "libboost-url$boost-dev"
}

need_test_packages() {
  need_packages libclang-rt-19-dev libgtest-dev libgmock-dev librapidcheck-dev openssl chromium \
    postgresql json-schema-test-suite
}

# build PRESET TARGET
build() {
  [[ -f $root/build/$1/build.ninja ]] || cmake -S "$root" --preset "$1" --log-level=WARNING >&2
  cmake --build "$root/build/$1" --target "$2" --parallel "$(getconf _NPROCESSORS_ONLN)" >&2
}

# python_env NAME REQUIREMENTS: prints the folder of a virtual environment that has them.
python_env() {
  local folder=$cache/$1
  if ! cmp -s "$2" "$folder/requirements.txt"; then
    need_packages python3 python3-venv ca-certificates
    say "Installing $(basename "$2") into $folder"
    python3 -m venv --clear "$folder" >&2 &&
      "$folder/bin/pip" install --quiet --disable-pip-version-check -r "$2" >&2 &&
      cp "$2" "$folder/requirements.txt" || return
  fi
  echo "$folder"
}

# python_packages NAME REQUIREMENTS ENVIRONMENT: prints a folder for PYTHONPATH that has just those
# packages, for that environment's Python.
python_packages() {
  local folder=$cache/$1
  if ! cmp -s "$2" "$folder/requirements.txt"; then
    say "Installing $(basename "$2") into $folder"
    rm -rf "$folder" &&
      "$3/bin/pip" install --quiet --disable-pip-version-check --no-deps --target "$folder" -r "$2" >&2 &&
      cp "$2" "$folder/requirements.txt" || return
  fi
  echo "$folder"
}

need_micromamba() {
  have micromamba || die "$1
micromamba is one file, and needs no root: $micromamba_guide"
}

conda_client() { command -v micromamba || command -v mamba || command -v conda; }

# conda_program PACKAGE VERSION PROGRAM [BUILD]: prints its path, installing its CPU build from
# conda-forge.
conda_program() {
  local folder=$cache/$1-$2
  if [[ ! -x $folder/bin/$3 ]]; then
    say "Installing $1 $2 from conda-forge into $folder"
    MAMBA_ROOT_PREFIX=$cache/mamba "$(conda_client)" create --yes --quiet --prefix "$folder" \
      --override-channels --channel conda-forge "$1=$2=${4:-cpu*}" >&2 || return
  fi
  echo "$folder/bin/$3"
}

conda_llama_server() { conda_program llama.cpp "$llama_cpp_build" llama-server; }

conda_node() { conda_program nodejs 22.22.3 node '*'; }

# node_packages NAME PACKAGE_JSON: installs it into the cache, and prints the folder. No package's
# own install script is run.
node_packages() {
  local folder=$cache/$1 node
  node=$(conda_node) || return
  if ! cmp -s "$2" "$folder/installed.json"; then
    say "Installing $2 into $folder"
    mkdir -p "$folder" && cp "$2" "$folder/package.json" &&
      PATH=${node%/*}:$PATH npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund \
        --no-update-notifier --no-package-lock --loglevel=error >&2 &&
      cp "$2" "$folder/installed.json" || return
  fi
  echo "$folder"
}

# debian_program PATH PACKAGE...: unpacks the first of these packages that exists into the cache,
# and prints the program's path. An install would start its server.
debian_program() {
  local folder=$cache/${1##*/} program=$1 package
  command -v "${program##*/}" && return
  for package in "${@:2}"; do
    [[ -x $folder/$program ]] && break
    mkdir -p "$folder"
    (cd "$folder" && apt-get download -qq "$package" && dpkg-deb -x ./*.deb . && rm ./*.deb) &>/dev/null || true
  done
  [[ -x $folder/$program ]] || die "Cannot get ${program##*/}. Run apt-get update, or put it on PATH."
  echo "$folder/$program"
}
