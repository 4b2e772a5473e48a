# shellcheck shell=bash
# Set-up shared by examples/demo, tests/all and .ci/run. Source it from the top of the checkout.

# Builds go here, or wherever LSCHED_BUILD says.
build=${LSCHED_BUILD:-build}

is_installed() {
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

# usage: need_packages DEBIAN-PACKAGE...
# Where it cannot install them it names them and goes on: they may be there by other means.
need_packages() {
    local package missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)

    if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
        echo "This needs what Debian calls: $*" >&2
        return
    fi
    for package; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0

    echo "Missing packages, to be installed now: ${missing[*]}" >&2
    ((EUID == 0)) || apt=(sudo "${apt[@]}")
    if command -v "${apt[0]}" >/dev/null; then
        # One unreachable source fails the update, though the others may be enough.
        "${apt[@]}" update || true
        "${apt[@]}" -o DPkg::Lock::Timeout=300 install -y --no-install-recommends "${missing[@]}" \
            >/dev/null && return
    fi
    echo "They could not be installed. As root, run: apt-get install ${missing[*]}" >&2
}

need_build_packages() {
    need_packages gcc libc6-dev make cmake uthash-dev "$@"
}

# usage: build_project TARGET [CMAKE-OPTION]...
build_project() {
    cmake -S . -B "$build" --log-level=WARNING -DCMAKE_RULE_MESSAGES=OFF \
        -DCMAKE_TARGET_MESSAGES=OFF "${@:2}" >/dev/null
    cmake --build "$build" --parallel "$(getconf _NPROCESSORS_ONLN)" --target "$1"
}
