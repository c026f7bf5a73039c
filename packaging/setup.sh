# Shared by the scripts here: what Weft needs from apt, and how it is built. Source this file.
# shellcheck shell=bash

set -euo pipefail
caller=$PWD
cd "$(dirname "${BASH_SOURCE[0]}")/.."

RUNTIME_PACKAGES=(
  g++ cmake ninja-build mold ccache pkg-config
  coinor-libcbc-dev libcli11-dev libfmt-dev nlohmann-json3-dev rapidjson-dev
  libhwy-dev libopenmpi-dev openmpi-bin openssh-client
  libcurl4-openssl-dev libpcre2-dev libutf8proc-dev libxxhash-dev zlib1g-dev
)
STUDIO_PACKAGES=(
  qt6-base-dev qt6-svg-dev qt6-qpa-plugins libgl-dev
  fonts-inter fonts-dejavu-core
)
TEST_PACKAGES=(
  libboost-context-dev libopenblas-pthread-dev python3 python3-jsonschema
  iproute2 libmunge2 libwrap0
  desktop-file-utils fish groff-base libglib2.0-bin shared-mime-info zsh
)
# The tests of runs on other hosts start these themselves, in namespaces.
SERVER_PACKAGES=(openssh-server munge slurm-client slurm-wlm-basic-plugins slurmctld slurmd)

# Installs those of the packages that are missing, with sudo only if there are any.
install_missing() {
  if ! command -v apt-get >/dev/null; then
    echo "This system has no apt. Weft needs what Debian calls: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    if [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" != installed ]; then
      missing+=("$package")
    fi
  done
  if [ ${#missing[@]} -eq 0 ]; then
    return
  fi
  echo "Installing with apt: ${missing[*]}"
  if [ "$(id -u)" -ne 0 ]; then
    if ! command -v sudo >/dev/null; then
      echo "That needs root, and there is no sudo. Ask for: apt-get install ${missing[*]}" >&2
      exit 1
    fi
    as_root=(sudo)
  fi
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# Installed, they would start as system services and listen. So they are only unpacked.
unpack_test_servers() {
  local folder=.cache/test-servers package
  if [ -d $folder ] || ! command -v apt-get >/dev/null; then
    return
  fi
  rm -rf $folder.partial
  mkdir -p $folder.partial/debs
  if ! (cd $folder.partial/debs && apt-get download -qq "${SERVER_PACKAGES[@]}" 2>/dev/null); then
    echo "Cannot download ${SERVER_PACKAGES[*]}, so their tests will be skipped." >&2
    return
  fi
  for package in "$folder".partial/debs/*.deb; do
    dpkg-deb --extract "$package" $folder.partial
  done
  rm -r $folder.partial/debs
  mv $folder.partial $folder
}

# NVIDIA's header-only front end to cuDNN is in neither Debian nor the CUDA toolkit.
fetch_cudnn_frontend() {
  if [ -e .cache/cudnn-frontend/include/cudnn_frontend.h ] ||
    ! PATH="$PATH:/usr/local/cuda/bin" command -v nvcc >/dev/null; then
    return
  fi
  python_environment .cache/pip --no-deps --target .cache/cudnn-frontend \
    nvidia-cudnn-frontend==1.18.0
}

# build PRESET [TARGET...]
build() {
  local preset=$1
  shift
  fetch_cudnn_frontend
  cmake --preset "$preset" --log-level WARNING >/dev/null
  cmake --build --preset "$preset" --parallel "$(nproc)" --target "${@:-all}"
}

# build_apart PRESET FOLDER: the same, but leaves build/ as it is.
build_apart() {
  fetch_cudnn_frontend
  cmake --preset "$1" -B "$2" --log-level WARNING >/dev/null
  cmake --build "$2" --parallel "$(nproc)"
}

# The absolute form of a path that the user gave.
from_caller() {
  (cd "$caller" && realpath --canonicalize-missing --no-symlinks -- "$1")
}

# python_environment FOLDER REQUIREMENT...: a virtual environment that holds the requirements.
python_environment() {
  local folder=$1
  shift
  install_missing python3-venv
  if [ ! -x "$folder/bin/pip" ]; then
    /usr/bin/python3 -m venv "$folder"
  fi
  "$folder/bin/pip" install --quiet --disable-pip-version-check "$@"
}
