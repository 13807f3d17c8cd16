# shellcheck shell=bash
# Checks of an installed copy, as its users meet it. Sourced by .ci/run, which runs each under
# `set -e`.

# shellcheck disable=SC2034 # read by .ci/run
installed_checks=(runs_the_cases fails_a_false_expectation fuzzes_openblas finds_its_cuda_module
    has_one_version header_stands_alone exports_only_the_header examples_print_what_they_should
    python_finds_the_library)

# try_installed PREFIX FOLDER CHECK: runs the check in a new, empty folder.
try_installed() {
    prefix=$1
    known=$prefix/share/nanhound/cases/openblas.known
    export PATH=$prefix/bin:$PATH PKG_CONFIG_PATH=$prefix/lib/pkgconfig
    mkdir "$2"
    cd "$2" || return
    "$3"
}

# holds FILE EXPRESSION: a Python expression about `it`, the content of a JSON file.
holds() {
    python3 -c "import json, sys; it = json.load(open(sys.argv[1])); assert $2, sys.argv[2]" "$@"
}

# Sets `flags`. pkg-config escapes the space in the prefix for a shell to read.
ask_pkg_config() {
    # shellcheck disable=SC2162 # the backslashes are meant
    read -a flags < <(pkg-config --define-variable=prefix="${prefix// /\\ }" "$@" nanhound)
}

runs_the_cases() {
    nanhound run "$prefix/share/nanhound/cases" -b cpu -b openblas --known "$known" \
        --json run.json --html run.html >/dev/null
    holds run.json "len(it['cases']) == $(find "${root:?}/cases" -name '*.case' | wc -l)"
    [[ -s run.html ]]
}

fails_a_false_expectation() {
    local status=0
    nanhound run -b ref -e 'y = tensor([0], f32) / 0; expect clean' || status=$?
    ((status == 1))
}

fuzzes_openblas() {
    nanhound fuzz -b openblas --runs 4000 --seed 1 --known "$known" --out campaign
    holds campaign/campaign.json "it['judged'] >= 1000 and it['engine'] == 'libFuzzer'"
    grep -q '"kind": "nan"' campaign/origins.jsonl
    grep -q '"kind": "zero"' campaign/origins.jsonl
    [[ -s campaign/report.html ]]
}

# Without a GPU, a module that loads gives another reason than one that is absent or cannot load.
# The module is tried only where there is a driver, so an empty library stands in for one.
finds_its_cuda_module() {
    clang -shared -x c /dev/null -o libcuda.so.1
    LD_LIBRARY_PATH=$PWD${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} nanhound backends | tee backends.txt
    if [[ -f $prefix/libexec/nanhound/nanhound-cuda.so ]]; then
        [[ $(grep -cE 'without the CUDA toolkit|shared object|undefined symbol' backends.txt) == 0 ]]
    else
        grep -q 'without the CUDA toolkit' backends.txt
    fi
}

has_one_version() {
    [[ $(nanhound --version) == "nanhound $(pkg-config --modversion nanhound)" ]]
}

header_stands_alone() {
    local strict=(-Wall -Wextra -Wpedantic -Werror -fsyntax-only) compiler
    ask_pkg_config --cflags
    for compiler in gcc clang; do
        "$compiler" -x c -std=c99 "${strict[@]}" "${flags[@]}" - <<<'#include <nanhound.h>'
    done
    ask_pkg_config --cflags --libs
    clang++ -x c++ -std=c++11 -Wall -Wextra -Wpedantic -Werror - "${flags[@]}" -o from-c++ \
        <<<$'#include <nanhound.h>\nint main() { return *nh_version() == 0; }'
    LD_LIBRARY_PATH=$prefix/lib ./from-c++
}

exports_only_the_header() {
    sed -nE 's/^NH_API .*[ *](nh_[a-z0-9_]+)\(.*/\1/p' "$prefix/include/nanhound.h" | sort >declared
    nm --dynamic --defined-only --format=just-symbols "$prefix/lib/libnanhound.so" | sort >exported
    [[ -s declared ]]
    diff declared exported
}

examples_print_what_they_should() {
    local name
    ask_pkg_config --cflags --libs
    for name in check dot; do
        gcc -std=c11 -Wall -Wextra -Werror "$root/examples/$name.c" "${flags[@]}" -o "$name"
        LD_LIBRARY_PATH=$prefix/lib "./$name" >printed
        diff "$root/examples/$name.expected" printed
    done
}

# The installed package has it beside itself, and a checkout's goes by the command on the path.
python_finds_the_library() {
    local folder
    for folder in "$prefix/libexec" "$root/python"; do
        PYTHONPATH=$folder python3 -B -c 'from nanhound._library import _library; _library()'
    done
}
