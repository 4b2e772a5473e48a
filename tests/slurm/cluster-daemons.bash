# shellcheck shell=bash
# Starting and stopping the test cluster's daemons, by process id. Part of with-cluster.

declare accounting administrator dir port
readonly NODES=(c1 c2 g1)

die() {
    echo "with-cluster: $*" >&2
    exit 1
}

die_with_log() {
    tail -n 15 "$dir/log/$1.log" >&2
    die "$*"
}

# Prints when a process started, and fails if it is gone. This is kept beside each process id, so
# that a stranger who inherits the id is never signalled.
birth_of() {
    local stat fields
    { stat=$(<"/proc/$1/stat"); } 2>/dev/null || return 1
    read -ra fields <<<"${stat##*) }"
    [[ ${fields[0]} != Z ]] && echo "${fields[19]}"
}

remember() { echo "$2 $(birth_of "$2")" >"$dir/pids/$1"; }

is_running() {
    local pid birth
    [[ -f $dir/pids/$1 ]] || return 1
    read -r pid birth <"$dir/pids/$1"
    [[ -n $birth && $(birth_of "$pid") == "$birth" ]]
}

is_stopped() { ! is_running "$1"; }

signal() {
    local pid
    is_running "$2" || return 0
    read -r pid _ <"$dir/pids/$2"
    kill "-$1" "$pid" 2>/dev/null || true
}

# Repeats a command until it succeeds, for up to a minute.
eventually() {
    local deadline=$((SECONDS + 60))
    until "$@" >/dev/null 2>&1; do
        ((SECONDS < deadline)) || return 1
        sleep 0.1
    done
}

# Each daemon gets a session of its own, out of reach of Ctrl-C.
start() {
    setsid "${@:2}" </dev/null >>"$dir/log/$1.log" 2>&1 &
    remember "$1" $!
    disown
}

stop() {
    local name
    for name in "$@"; do signal TERM "$name"; done
    for name in "$@"; do eventually is_stopped "$name" || signal KILL "$name"; done
}

is_stopped_or() { is_stopped "$1" || "${@:2}"; }

# await NAME COMMAND...: waits until the command shows that the daemon is ready.
await() {
    eventually is_stopped_or "$@" || die_with_log "$1" "did not get ready"
    is_running "$1" || die_with_log "$1" "exited while starting"
}

is_listening() { [[ -n $(ss -Htln "sport = :$1") ]]; }
controller_answers() { [[ $(scontrol ping) == *'is UP'* ]]; }
node_is_idle() { [[ $(sinfo -h -N -n "$1" -o %t | sort -u) == idle ]]; }

start_database() {
    local common=(--no-defaults --datadir="$dir/db" --tmpdir="$dir/tmp" --user="$administrator"
        --innodb-log-file-size=16M --innodb-flush-log-at-trx-commit=0)
    timeout 120 mariadb-install-db "${common[@]}" --skip-test-db >>"$dir/log/mariadbd.log" 2>&1 ||
        die_with_log mariadbd "could not make its data folder"
    start mariadbd mariadbd "${common[@]}" --skip-name-resolve --bind-address=127.0.0.1 \
        --port=$((port + 2)) --socket="$dir/run/mariadb.sock" --pid-file="$dir/run/mariadbd.pid" \
        --init-file="$dir/etc/init.sql"
    await mariadbd grep -q 'ready for connections' "$dir/log/mariadbd.log"
    start slurmdbd slurmdbd -D
    await slurmdbd is_listening $((port + 1))
}

start_controller() {
    is_running slurmctld || start slurmctld slurmctld -D
    await slurmctld controller_answers
}

start_cluster() {
    local node
    start munged munged --foreground --key-file="$dir/etc/munge.key" \
        --socket="$dir/run/munge.sock" --pid-file="$dir/run/munged.pid" \
        --seed-file="$dir/run/munged.seed"
    await munged munge --no-input --socket="$dir/run/munge.sock"
    if ((accounting)); then
        start_database
        create_accounts
    fi
    start_controller
    for node in "${NODES[@]}"; do start "$node" slurmd -D -N "$node"; done
    for node in "${NODES[@]}"; do await "$node" node_is_idle "$node"; done
    if ((accounting)); then limit_gpus; fi
}

queue_is_empty_or_cancel() {
    local ids
    mapfile -t ids < <(squeue --all -h -o %F | sort -u)
    ((${#ids[@]} > 0)) || return 0
    scancel --quiet "${ids[@]}"
    return 1
}

# Jobs outlive slurmd, so they must end while the cluster is still up.
end_all_jobs() {
    is_running c1 || return 0
    cd "$dir" || return
    signal CONT slurmctld
    start_controller
    eventually queue_is_empty_or_cancel
}

stop_daemons() {
    stop "${NODES[@]}" slurmctld
    stop slurmdbd
    stop mariadbd munged
}
