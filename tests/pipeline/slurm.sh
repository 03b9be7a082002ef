#!/bin/sh
# usage: unshare --mount --net --pid --fork --kill-child slurm.sh STATE_FOLDER COMMAND...
# Runs COMMAND beside a single-node Slurm that has only loopback and ends with it.
set -eu
state=$1
shift
host=$(hostname -s)
ip link set lo up
ip address add 127.0.0.2/8 dev lo # with only 127.0.0.1, address look-ups find no IPv4

mkdir -p "$state/etc" "$state/controller" "$state/node"
cat > "$state/etc/slurm.conf" <<END
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
SlurmctldLogFile=$state/slurmctld.log
SlurmdLogFile=$state/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
MinJobAge=86400
ReturnToService=2
NodeName=$host NodeAddr=127.0.0.1 CPUs=4 RealMemory=64000
PartitionName=main Nodes=ALL Default=YES State=UP
END
mount --bind "$state/etc" /etc/slurm # job steps do not inherit SLURM_CONF

mungekey --create --keyfile "$state/munge.key"
munged --force --key-file "$state/munge.key" --socket "$state/munge.socket" \
    --pid-file "$state/munge.pid" --log-file "$state/munge.log" --seed-file "$state/munge.seed"
slurmctld
slurmd
timeout 60 sh -c 'until sinfo --noheader --format %t | grep -qx idle; do sleep 0.5; done'

"$@"
squeue --states all --noheader --format "%T %m %l %k" > "$state/jobs.txt"
