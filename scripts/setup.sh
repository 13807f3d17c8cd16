# shellcheck shell=bash
# What scripts/demo, scripts/test and .ci/run share: finding what is missing, installing it on
# Debian, and configuring the build. Sourced, not run.

root=$(cd "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/.." && pwd)
build=$root/build

say() {
    printf '==> %s\n' "$*"
}

die() {
    printf 'error: %s\n' "$1" >&2
    shift
    if (($# > 0)); then printf '  %s\n' "$@" >&2; fi
    exit 2
}

# The package names below are those of Debian 12 and later. Testing and unstable have no version.
is_debian() (
    unset ID VERSION_ID
    # shellcheck source=/dev/null
    source /etc/os-release 2>/dev/null && [[ ${ID-} == debian ]] && ((${VERSION_ID:-12} >= 12))
)

has() {
    command -v "$1"
}

# Whether clang links this one-line program, with these arguments.
links() {
    local output status=0
    output=$(mktemp) || return
    clang -w -x c - -o "$output" "${@:2}" <<<"$1" || status=$?
    rm -f "$output"
    return "$status"
}

missing_packages=()
missing_descriptions=()

# need PACKAGE DESCRIPTION PROBE...: notes the Debian package as missing unless the probe succeeds.
# A probe tries the thing itself, so it serves on any system and for a copy from any source.
need() {
    if ! "${@:3}" >/dev/null 2>&1; then
        missing_packages+=("$1")
        missing_descriptions+=("$2 (Debian's $1)")
    fi
}

need_for_build() {
    local plain='int main(void) { return 0; }'
    local fuzzed='int LLVMFuzzerTestOneInput(const char *data, unsigned long size) { return 0; }'
    need clang 'clang' has clang
    need libclang-rt-dev "clang's libFuzzer runtime" links "$fuzzed" -fsanitize=fuzzer
    need g++ "libstdc++'s development files" links "$plain" -lstdc++
    need meson 'Meson 1.0.1 or later' has meson
    need ninja-build 'Ninja' has ninja
    need pkg-config 'pkg-config' has pkg-config
    need python3 'Python 3' python3 -c 'import unittest'
    need libmpfr-dev 'MPFR 4 with its headers' pkg-config --exists 'mpfr >= 4.0'
    need libjansson-dev 'Jansson 2.13 or later with its headers' pkg-config --exists 'jansson >= 2.13'
    need libffi-dev 'libffi with its headers' pkg-config --exists libffi
    need libzip-dev 'libzip with its headers' pkg-config --exists libzip
    need check 'Check, the C test framework' pkg-config --exists check
    need libopenblas-dev 'OpenBLAS, as libopenblas.so.0' links "$plain" -l:libopenblas.so.0
    # The tests look for the reference BLAS only where Debian keeps it.
    if is_debian; then
        need libblas3 'the reference BLAS' compgen -G '/usr/lib/*/blas/libblas.so.3'
    fi
    if [[ " ${missing_packages[*]} " != *' g++ '* && ($(has nvcc) || -x /usr/local/cuda/bin/nvcc) ]]; then
        need g++ 'g++, which nvcc calls' has g++
    fi
}

need_for_browser() {
    need chromium 'Chromium, as chromium' has chromium
    need fonts-dejavu-core 'a font for Chromium' compgen -G '/usr/share/fonts/*'
}

need_for_venv() {
    need python3-venv "Python's venv module" python3 -c 'import ensurepip, venv'
}

apt_get() {
    local command=(env DEBIAN_FRONTEND=noninteractive apt-get --yes --quiet
        --no-install-recommends --option DPkg::Lock::Timeout=300 "$@")
    if ((EUID == 0)); then "${command[@]}"; else sudo "${command[@]}"; fi </dev/null
}

# The package lists are fetched only if they lack a package, or name files that are gone.
apt_install() {
    if apt-get --simulate install "$@" >/dev/null 2>&1 && apt_get install "$@"; then
        return
    fi
    # One dead third-party source fails the update, and need not fail the install.
    apt_get update || true
    apt_get install "$@"
}

# Installs whatever `need` found missing, or names it and exits.
install_missing() {
    local packages=("${missing_packages[@]}")
    ((${#packages[@]} > 0)) || return 0
    is_debian || die 'install these, then run this command again:' "${missing_descriptions[@]}"
    local by_hand="apt-get update && apt-get install ${packages[*]}"
    if ((EUID != 0)); then
        has sudo >/dev/null || die 'packages are missing, and so is sudo. As root, run:' "$by_hand"
        say "Installing with sudo apt-get: ${packages[*]}"
        sudo true || die 'sudo refused. As root, run:' "$by_hand"
    else
        say "Installing with apt-get: ${packages[*]}"
    fi
    apt_install "${packages[@]}" || die 'apt-get failed. As root, try:' "$by_hand"
    missing_packages=()
    missing_descriptions=()
}

# make_venv FOLDER PACKAGE...: a Python virtual environment that has those packages.
make_venv() {
    say "Installing with pip, in $1: ${*:2}"
    "$1/bin/python" -m pip --version >/dev/null 2>&1 || python3 -m venv --clear "$1"
    "$1/bin/python" -m pip install --quiet --no-compile --disable-pip-version-check "${@:2}"
}

# A build folder that is already configured keeps its compiler and options.
configure() {
    if [[ ! -f $build/build.ninja ]]; then
        say "Configuring in $build"
        CC=clang meson setup -Dtests=enabled "$build" "$root"
    fi
}
