# shellcheck shell=sh
# What the shell tests share. It leaves them in an empty folder that is removed at their end.
set -eu
export LC_ALL=C

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

fail() {
    printf 'FAILED: %s\n' "$1" >&2
    exit 1
}

# expect WHAT ACTUAL EXPECTED
expect() {
    [ "$2" = "$3" ] || fail "$1: expected
$3
but got
$2"
    printf 'ok: %s\n' "$1"
}

need_workloads() {
    if [ -z "${LSCHED_WORKLOADS:-}" ]; then
        echo "skipped: LSCHED_WORKLOADS does not name a folder of real workloads"
        exit 77
    fi
}

# figure NAME FILE: the first word after "NAME: ".
figure() {
    sed -n "s/^$1: \([^ ]*\).*/\1/p" "$2"
}

cd "$scratch"
