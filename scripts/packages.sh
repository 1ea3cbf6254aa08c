# shellcheck shell=bash disable=SC2034
# The system packages that runchart needs, and how to get them. Sourced by the other scripts.
#
# An entry is a Debian package. "PROGRAM=PACKAGE" is also satisfied by that program on PATH. A "?"
# in front marks one that not every release has; what needs it is then left out, and says so.

build_packages=(
    cc=gcc libc6-dev make=make cmake=cmake pkg-config=pkg-config
    libzstd-dev zlib1g-dev liblzma-dev libarchive-dev libyajl-dev libexpat1-dev
    libcairo2-dev fonts-dejavu-core libsqlite3-dev libutf8proc-dev libncurses-dev
    libdw-dev libelf-dev libiberty-dev libprotobuf-c-dev protoc-c=protobuf-c-compiler
    libbpf-dev clang=clang
)

test_packages=(
    libcmocka-dev python3-pytest python3-pytest-xdist python3-pandas python3-dev 'g++=g++' objcopy=binutils
    python3-ipykernel python3-jupyter-client python3-yaml python3-pyte
    time gdb=gdb strace=strace ninja=ninja-build protoc=protobuf-compiler pdftotext=poppler-utils
    zstd=zstd xz=xz-utils bzip2=bzip2 zip=zip procps git=git
    mpirun=openmpi-bin libopenmpi-dev zsh=zsh fish=fish bash-completion mandoc=mandoc
    node=nodejs npm=npm '?chromium=chromium' '?firefox-esr=firefox-esr'
    '?perf=linux-perf' '?libgoogle-perftools4'
    doctest-dev '?runsc=runsc'
)

lint_packages=(
    git=git clang-format=clang-format clang-tidy=clang-tidy shellcheck=shellcheck mypy=mypy
    '?libclang-rt-dev'
)

has_package() {
    local entry=${1#\?}
    if [[ $entry == *=* ]] && command -v "${entry%=*}" > /dev/null; then
        return 0
    fi
    # Ubuntu renamed some libraries with a t64 suffix, under which they still provide the old name.
    dpkg-query -W -f '${db:Status-Status}\n' "${entry#*=}" "${entry#*=}t64" 2> /dev/null |
        grep -x installed > /dev/null || [[ ${PIPESTATUS[1]} == 0 ]]
}

as_root() {
    if [[ $EUID == 0 ]]; then
        "$@"
    elif command -v sudo > /dev/null; then
        sudo "$@"
    else
        echo "This needs root, and sudo is not installed. As root, run: $*" >&2
        return 1
    fi
}

apt_offers() {
    apt-get install --simulate --quiet "$1" > /dev/null 2>&1
}

# Installs those of the given entries that are missing.
install_packages() {
    local entry name missing=() wanted=()

    for entry in "$@"; do
        has_package "$entry" || missing+=("$entry")
    done
    ((${#missing[@]} > 0)) || return 0
    if ! command -v apt-get > /dev/null; then
        echo "This system has no apt-get. Going on, in the hope that it has what Debian calls:"
        for entry in "${missing[@]#\?}"; do
            echo "  ${entry#*=}"
        done
        return 0
    fi

    # An optional package that apt knows nothing of is no reason to ask for a password each time.
    for entry in "${missing[@]}"; do
        name=${entry#\?}
        if [[ $entry != \?* ]] || apt_offers "${name#*=}"; then
            wanted+=("${name#*=}")
        fi
    done
    ((${#wanted[@]} > 0)) || return 0
    echo "Some packages are missing; updating the package lists."
    as_root apt-get update --quiet --quiet
    wanted=()
    for entry in "${missing[@]}"; do
        name=${entry#\?}
        if [[ $entry != \?* ]] || apt_offers "${name#*=}"; then
            wanted+=("${name#*=}")
        else
            echo "This release does not have ${name#*=}; going on without it."
        fi
    done
    echo "Installing: ${wanted[*]}"
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install --yes --quiet --quiet \
        --no-install-recommends "${wanted[@]}" > /dev/null
}

# Installs the page's test tools into node_modules, unless they are as the lock file says.
install_node_modules() {
    if [[ ! node_modules/.package-lock.json -nt package-lock.json ]]; then
        echo "Installing the page's test tools with npm."
        npm ci --loglevel=error --no-audit --no-fund
    fi
}

cores() {
    getconf _NPROCESSORS_ONLN
}
