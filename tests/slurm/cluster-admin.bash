# shellcheck shell=bash
# What a test, which runs as an ordinary user, can ask of the administrator. Part of with-cluster.

declare dir user

administer() {
    case $1 in
    stop-controller) stop slurmctld ;;
    kill-controller) signal KILL slurmctld && eventually is_stopped slurmctld ;;
    start-controller) start_controller ;;
    save-state) stop slurmctld && cp -a "$dir/state" "$dir/saved" && start_controller ;;
    restore-state) rm -r "$dir/state" && mv "$dir/saved" "$dir/state" ;;
    freeze-controller) signal STOP slurmctld ;;
    thaw-controller) signal CONT slurmctld ;;
    drop-feature) scontrol update NodeName=c2 AvailableFeatures=small ActiveFeatures=small ;;
    restore-feature) scontrol update NodeName=c2 AvailableFeatures=big ActiveFeatures=big ;;
    fail-c1) scontrol update NodeName=c1 State=DOWN Reason=test ;;
    resume-c1) scontrol update NodeName=c1 State=RESUME ;;
    suspend-all) squeue -h -t running -o %i | xargs scontrol suspend ;;
    resume-all) squeue -h -t suspended -o %i | xargs scontrol resume ;;
    *) return 1 ;;
    esac
}

serve_requests() {
    local verb
    trap - EXIT INT TERM HUP
    exec 3<>"$dir/admin-request" 4<>"$dir/admin-reply"
    while read -r verb <&3; do
        if (administer "$verb" 3>&- 4>&-); then echo ok >&4; else echo failed >&4; fi
    done
}

start_admin() {
    mkfifo -m 600 "$dir"/admin-{request,reply}
    chown "$user" "$dir"/admin-{request,reply}
    serve_requests </dev/null >>"$dir/log/admin.log" 2>&1 &
    remember admin $!
}
