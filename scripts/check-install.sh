#!/usr/bin/env bash
# Installs the committed tree outside the checkout, from a git URL and from the package archives.
# Then deletes the sources, and runs a built-in unit and a unit that must be verilated.
set -euo pipefail

checkout=$(cd "$(dirname "$0")/.." && pwd)
work_directory=$(mktemp -d)
trap 'rm -rf "$work_directory"' EXIT
# Sharing the target directory reuses the dependencies that the tests compiled.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$checkout/target}
export DOTCHECK_CACHE=$work_directory/cache

# Without `cargo clean`, cargo could reuse what it built from another copy of the sources. Only the
# workspace's own crates are compiled without optimisation.
install_dotcheck() {
  cargo clean --quiet --manifest-path "$checkout/Cargo.toml" --workspace
  local overrides=(--config profile.dev.package.dotcheck.opt-level=0)
  for crate in "$checkout"/crates/*; do
    overrides+=(--config "profile.dev.package.dotcheck-$(basename "$crate").opt-level=0")
  done
  cargo install --quiet --debug "${overrides[@]}" "$@"
}

git clone --quiet "$checkout" "$work_directory/clone"
install_dotcheck --locked --root "$work_directory/from-git" --git "file://$work_directory/clone"

rm -rf "$CARGO_TARGET_DIR/package"
(cd "$work_directory/clone" && cargo package --quiet --no-verify)
# The archive of the dotcheck package depends on the other crates by version, not by path. A Cargo
# patch therefore points each of these dependencies to its unpacked archive.
patches=()
for archive in "$CARGO_TARGET_DIR"/package/dotcheck-*.crate; do
  archive_name=$(basename "$archive")
  package=${archive_name%-*}
  package_directory=$work_directory/archives/$package
  mkdir -p "$package_directory"
  tar -xzf "$archive" -C "$package_directory" --strip-components 1
  if [[ $package != dotcheck ]]; then
    patches+=(--config "patch.crates-io.$package.path='$package_directory'")
  fi
done
# The patches change the lock file, so this install cannot use --locked.
install_dotcheck "${patches[@]}" --root "$work_directory/from-archive" \
  --path "$work_directory/archives/dotcheck"
rm -rf "$work_directory/clone" "$work_directory/archives"

cd "$work_directory"
from-git/bin/dotcheck run h100-fp16-fp32 h100-fp16-fp32:frac_bits=24 --vectors 2000
from-archive/bin/dotcheck run --vectors 2000 --stimulus mixed
from-archive/bin/dotcheck run v100-fp16-fp32:frac_bits=22 --vectors 2000
