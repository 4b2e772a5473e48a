# shellcheck shell=bash
# The test cluster's configuration. Part of with-cluster.
#
# Nodes, each claiming 16 CPUs and 32000 MiB whatever the host has:
#   c1, c2   no GPU; c2 has the feature "big"
#   g1       gpu:a100:2 and gpu:t4:2, which are links to /dev/null, and 8 shards of them
#
# Partition       nodes   longest job   QOS allowed
#   cpu (default) c1,c2   10 minutes    normal, cpu-qos, tiny
#   long          c2      2 days        normal, cpu-qos
#   gpu           g1      1 hour        gpu-qos
#
# QOS        limits (the account is "lab")
#   normal   none (the default)
#   cpu-qos  8 CPUs in all, 4 running jobs a user
#   gpu-qos  3 GPUs in all, 2 GPUs a user
#   tiny     1 running and 2 submitted jobs a user, 2 CPUs and 5 minutes a job
#
# The prolog fails while the file $HOME/fail-prolog exists.

declare accounting address administrator dir extra_conf here user

# Prints the first of ten unused ports below the ephemeral range.
free_ports() {
    local try first
    for ((try = 0; try < 100; try++)); do
        first=$((20000 + RANDOM % 1200 * 10))
        if [[ -z $(ss -Htan "sport >= :$first and sport < :$((first + 10))") ]]; then
            echo "$first"
            return
        fi
    done
    die "there are no ten free TCP ports in a row between 20000 and 32000"
}

allow_qos() {
    if ((accounting)); then echo "AllowQos=$1"; fi
}

write_slurm_conf() {
    local node="NodeAddr=$address NodeHostname=$host CPUs=16 RealMemory=32000"
    cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=$host($address)
SlurmctldPort=$port
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=$administrator
SlurmdUser=$administrator
AuthType=auth/munge
# A requeued job waits for its credential to expire.
AuthInfo=socket=$dir/run/munge.sock,cred_expire=10
CredType=cred/munge

StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool/%n
SlurmctldPidFile=$dir/run/slurmctld.pid
SlurmdPidFile=$dir/run/slurmd-%n.pid
SlurmctldLogFile=/dev/null
SlurmdLogFile=$dir/log/steps-%n.log
TmpFS=$dir/tmp
MailProg=/bin/true
Prolog=$dir/etc/prolog

ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/linux
MpiDefault=none
SlurmdParameters=config_overrides
ReturnToService=2
KillWait=2

SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=100
GresTypes=gpu,shard
SchedulerType=sched/backfill
SchedulerParameters=sched_interval=1,sched_min_interval=0,batch_sched_delay=0,bf_interval=1

# Every job starts from the same priority, so that only nice moves it.
PriorityType=priority/multifactor
PriorityWeightPartition=1000000

NodeName=c1 Port=$((port + 3)) $node
NodeName=c2 Port=$((port + 4)) $node Features=big
NodeName=g1 Port=$((port + 5)) $node Gres=gpu:a100:2,gpu:t4:2,shard:8
PartitionName=cpu Nodes=c1,c2 MaxTime=10 Default=YES $(allow_qos normal,cpu-qos,tiny)
PartitionName=long Nodes=c2 MaxTime=2-0 $(allow_qos normal,cpu-qos)
PartitionName=gpu Nodes=g1 MaxTime=60 $(allow_qos gpu-qos)
$extra_conf
CONF
}

write_node_files() {
    local i
    for i in 0 1 2 3; do ln -s /dev/null "$dir/dev/gpu$i"; done
    cat >"$dir/etc/gres.conf" <<CONF
NodeName=g1 Name=gpu Type=a100 File=$dir/dev/gpu[0-1]
NodeName=g1 Name=gpu Type=t4 File=$dir/dev/gpu[2-3]
NodeName=g1 Name=shard Count=8
CONF
    # slurmd loads a cgroup plugin even when nothing uses it. Only the v1 plugin then does nothing.
    cat >"$dir/etc/cgroup.conf" <<CONF
CgroupPlugin=cgroup/v1
CgroupMountpoint=$dir/no-cgroups
CONF
    install -m 644 "$here/job_submit.lua" "$dir/etc"
    install -m 755 /dev/stdin "$dir/etc/prolog" <<SCRIPT
#!/bin/sh
[ ! -e $dir/home/fail-prolog ]
SCRIPT
}

write_accounting_files() {
    local password
    password=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
    cat >>"$SLURM_CONF" <<CONF
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=$address
AccountingStoragePort=$((port + 1))
AccountingStoragePass=$dir/run/munge.sock
AccountingStorageEnforce=associations,limits,qos
AccountingStorageTRES=gres/gpu,gres/gpu:a100,gres/gpu:t4
AccountingStoreFlags=job_comment
CONF
    install -m 600 /dev/stdin "$dir/etc/slurmdbd.conf" <<CONF
DbdHost=$host
DbdAddr=$address
DbdPort=$((port + 1))
CommunicationParameters=NoInAddrAny
SlurmUser=$administrator
AuthType=auth/munge
AuthInfo=socket=$dir/run/munge.sock
PidFile=$dir/run/slurmdbd.pid
LogFile=/dev/null
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StoragePort=$((port + 2))
StorageUser=slurm
StoragePass=$password
StorageLoc=slurm_acct
CONF
    install -m 600 /dev/stdin "$dir/etc/init.sql" <<SQL
CREATE USER slurm@'127.0.0.1' IDENTIFIED BY '$password';
GRANT ALL ON slurm_acct.* TO slurm@'127.0.0.1';
SQL
}

write_config() {
    host=$(uname -n)
    host=${host%%.*}
    port=$(free_ports)
    mkdir -p "$dir"/{dev,etc,home,log,pids,run,spool/{c1,c2,g1},state,tmp}
    chown "$user" "$dir/home"
    head -c 128 /dev/urandom | install -m 600 /dev/stdin "$dir/etc/munge.key"
    write_slurm_conf
    write_node_files
    if ((accounting)); then write_accounting_files; fi
}

manage() {
    timeout 60 sacctmgr --immediate "$@" >>"$dir/log/sacctmgr.log" 2>&1 ||
        die_with_log sacctmgr "failed at: $*"
}

# Before the controller starts, because its partitions name these QOSes.
create_accounts() {
    manage add cluster test
    manage add qos cpu-qos GrpTRES=cpu=8 MaxJobsPerUser=4
    manage add qos gpu-qos
    manage add qos tiny MaxJobsPerUser=1 MaxSubmitJobsPerUser=2 MaxTRESPerJob=cpu=2 MaxWall=5
    manage add account lab QOS=normal,cpu-qos,gpu-qos,tiny DefaultQOS=normal
    manage add user "$user" Account=lab
}

# After the controller starts, because that is what registers gres/gpu.
limit_gpus() {
    manage modify qos gpu-qos set GrpTRES=gres/gpu=3 MaxTRESPerUser=gres/gpu=2
}
