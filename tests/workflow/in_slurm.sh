#!/usr/bin/env bash
# Runs a command beside a one-node Slurm, and cancels one running job on the way.
# Start it as root in new network, mount, host-name and process namespaces: the daemons then
# see only loopback, and end with the script.
set -euo pipefail
state=$PWD/slurm
mkdir -p "$state"/{etc,spool,node}
hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo

# The executor plugin drops SLURM_CONF, so the config must be at its default path.
mount --bind "$state/etc" /etc/slurm
mount -t tmpfs -o mode=755 tmpfs /run
mkdir /run/munge
echo CgroupPlugin=cgroup/v1 >/etc/slurm/cgroup.conf
cat >/etc/slurm/slurm.conf <<CONF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_min_interval=100000
SlurmdParameters=config_overrides
MinJobAge=3600
StateSaveLocation=$state/spool
SlurmdSpoolDir=$state/node
SlurmctldLogFile=$state/controller.log
SlurmdLogFile=$state/node.log
JobCompType=jobcomp/filetxt
JobCompLoc=$state/jobs.log
NodeName=localhost NodeAddr=127.0.0.1 CPUs=3 RealMemory=16000
PartitionName=main Nodes=localhost Default=YES State=UP
CONF

mungekey --create --keyfile=/run/munge/key
munged --force --key-file=/run/munge/key --log-file=/run/munge/log --seed-file=/run/munge/seed
slurmctld
slurmd
for _ in $(seq 60); do
    [ "$(sinfo --noheader --format=%t)" = idle ] && break
    sleep 1
done

(
    until job=$(squeue --noheader --states=RUNNING --format='%i %k' | grep -m1 rule_fit); do
        sleep 1
    done
    scancel "${job%% *}"
) &
"$@"
