#!/usr/bin/env bash
# Installs verilator or yosys where dotcheck looks for it. It never calls sudo.
#
# If VERILATOR is set, the script only checks the version of that program. Otherwise it installs the
# newest Verilator from conda-forge, since old releases simulate some legal designs wrongly.
# Debian's package is the fallback.
set -euo pipefail

tools_directory=${DOTCHECK_HOME:-${XDG_DATA_HOME:-$HOME/.local/share}/dotcheck}/tools
PATH=$tools_directory/bin:$PATH

has_command() { command -v "$1" >/dev/null; }

min_verilator_version=5.006
# The newest release that dotcheck is tested with. This or a later release is not reinstalled.
preferred_verilator_version=5.052

# Usage: run_tool COMMAND ARGUMENT...
# As in dotcheck, COMMAND is either a program or a program with its first arguments.
run_tool() {
  local command_words=("$1")
  has_command "$1" || read -ra command_words <<<"$1"
  "${command_words[@]}" "${@:2}" 2>/dev/null
}

# Usage: has_verilator VERSION
# Succeeds if the Verilator that dotcheck would use has at least that version.
has_verilator() {
  hash -r
  run_tool "${VERILATOR:-verilator}" --version |
    awk -v minimum="$1" 'NR == 1 { found = $2 + 0 >= minimum + 0 } END { exit !found }'
}

has_yosys() { [[ $(run_tool "${YOSYS:-yosys}" -p help) == *read_slang* ]]; }

install_from_conda_forge() {
  local conda
  # An activated shell may define these commands only as functions, and keep their paths in variables.
  conda=$(command -v micromamba mamba conda "${MAMBA_EXE:-}" "${CONDA_EXE:-}" | head -n 1)
  [[ $conda ]] || return 1
  echo "installing $1 from conda-forge into $tools_directory" >&2
  "$conda" create --yes --quiet --prefix "$tools_directory/$1" --override-channels --channel conda-forge "$1" &&
    mkdir -p "$tools_directory/bin" && ln -sf "$tools_directory/$1/bin/$1" "$tools_directory/bin/$1"
}

install_from_debian() {
  has_command apt-get && ((EUID == 0)) || return 1
  echo "installing $1 with apt-get" >&2
  apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$1"
}

# Without root, Debian's package is downloaded and unpacked, using private package lists.
unpack_debian_verilator() (
  has_command apt-get || exit 1
  echo "unpacking Debian's verilator into $tools_directory" >&2
  package_directory=$tools_directory/debian-verilator
  apt=(apt-get -qq -o "Dir::State::Lists=$package_directory/lists" -o "Dir::Cache=$package_directory/cache")
  mkdir -p "$package_directory/lists/partial" "$package_directory/cache" "$tools_directory/bin" && cd "$package_directory" || exit 1
  "${apt[@]}" update && "${apt[@]}" download verilator && dpkg-deb -x verilator_*.deb . || exit 1
  rm -rf lists cache verilator_*.deb
  root=$package_directory/usr/share/verilator
  mkdir -p "$root/bin" && ln -sf "$package_directory/usr/bin/verilator_bin" "$root/bin/"
  rm -f "$tools_directory/bin/verilator"
  printf '#!/usr/bin/env bash\nVERILATOR_ROOT=%q exec %q "$@"\n' "$root" "$package_directory/usr/bin/verilator" \
    >"$tools_directory/bin/verilator"
  chmod +x "$tools_directory/bin/verilator"
)

case ${1:-} in
verilator)
  run_tool "${CXX:-c++}" --version >/dev/null || install_from_debian g++ || {
    echo "error: there is no C++ compiler: run \`sudo apt install g++\`" >&2
    exit 1
  }
  if [[ ${VERILATOR:-} ]]; then
    has_verilator $min_verilator_version && exit
    echo "error: VERILATOR=$VERILATOR is not Verilator $min_verilator_version or later" >&2
    exit 1
  fi
  has_verilator $preferred_verilator_version && exit
  # An earlier install may have found no newer release on conda-forge. That install is not repeated,
  # because a query on every build would be slow.
  [[ $tools_directory/bin/verilator -ef $tools_directory/verilator/bin/verilator ]] ||
    install_from_conda_forge verilator || true
  has_verilator $min_verilator_version ||
    { install_from_debian verilator && has_verilator $min_verilator_version; } ||
    { unpack_debian_verilator && has_verilator $min_verilator_version; } || {
    echo "error: no Verilator $min_verilator_version or later could be installed: get one, and set VERILATOR" >&2
    exit 1
  }
  has_verilator $preferred_verilator_version ||
    echo "note: using $(verilator --version). For $preferred_verilator_version or later, install micromamba," \
      "delete $tools_directory/verilator if it exists, and run \`make verilator\`" >&2
  ;;
yosys)
  has_yosys || install_from_conda_forge yosys || {
    echo "error: Yosys with read_slang comes from conda-forge: install micromamba, then try again" >&2
    exit 1
  }
  ;;
*)
  echo "usage: $0 verilator|yosys" >&2
  exit 2
  ;;
esac
