#!/bin/bash
# A small real Slurm with fake GPUs, which runs until it is killed. $1 is a scratch folder.
# It must be started in private network, mount, hostname and process namespaces, so that the
# machine gets no new ports, users or files, and no daemon outlives this script.
set -euo pipefail
[ $$ = 1 ] || { echo "start this under unshare --pid --fork" >&2; exit 1; }
cd "$1"

wait_for() {
    for _ in $(seq 200); do "$@" >/dev/null 2>&1 && return; sleep 0.25; done
    "$@" || echo "gave up on: $*" >&2
    tail -n 20 /var/log/*.log >&2
    exit 1
}

hostname ctl
ip link set lo up
ip address add 127.0.0.2/8 dev lo  # slurmdbd resolves no name while there is only 127.0.0.1
for target in /etc/slurm /var/spool /var/log /run; do
    mkdir -m 755 "${target//\//_}"
    mount --bind "${target//\//_}" "$target"
done
{ cat /etc/passwd; echo 'ada:x:2001:2001::/:/bin/sh'; echo 'bo:x:2002:2002::/:/bin/sh'; } >passwd
{ cat /etc/group; echo 'ada:x:2001:'; echo 'bo:x:2002:'; } >group
echo '127.0.0.1 localhost ctl gpu1 gpu2' >hosts
for file in passwd group hosts; do chmod 644 $file; mount --bind $file /etc/$file; done

mkdir -p /run/munge /run/mysqld /var/spool/{state,gpus,mysql}
for gpu in 0 1 2 3; do mknod /var/spool/gpus/$gpu c 1 3; done
echo 'Name=gpu Type=h100 File=/var/spool/gpus/[0-3]' >/etc/slurm/gres.conf
echo 'CgroupPlugin=cgroup/v1' >/etc/slurm/cgroup.conf
cat >/etc/slurm/slurm.conf <<END
ClusterName=test
SlurmctldHost=ctl(127.0.0.1)
SlurmUser=root
StateSaveLocation=/var/spool/state
SlurmdSpoolDir=/var/spool/%n
SlurmdPidFile=/run/slurmd-%n.pid
SlurmdLogFile=/var/log/slurmd-%n.log
SlurmctldLogFile=/var/log/slurmctld.log
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
JobAcctGatherType=jobacct_gather/linux
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=sched_interval=1,batch_sched_delay=0
GresTypes=gpu
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStorageEnforce=associations,limits,qos
AccountingStorageTRES=gres/gpu,gres/gpu:h100
NodeName=DEFAULT CPUs=8 RealMemory=1000 Gres=gpu:h100:4
NodeName=gpu1 NodeAddr=127.0.0.1 Port=17001
NodeName=gpu2 NodeAddr=127.0.0.1 Port=17002
PartitionName=gpu Nodes=gpu[1-2] Default=YES DefaultTime=5
END
(umask 077; cat >/etc/slurm/slurmdbd.conf) <<END
DbdHost=ctl
SlurmUser=root
LogFile=/var/log/slurmdbd.log
PidFile=/run/slurmdbd.pid
PrivateData=jobs
StorageType=accounting_storage/mysql
StorageHost=localhost
StorageUser=root
END

(umask 077; head -c 128 /dev/urandom >/run/munge/key)
munged --foreground --force --key-file=/run/munge/key --seed-file=/run/munge/seed \
    2>/var/log/munged.log &
database=(--no-defaults --user=root --datadir=/var/spool/mysql --innodb-log-file-size=8M)
mariadb-install-db "${database[@]}" --skip-test-db >/var/log/install.log 2>&1
mariadbd "${database[@]}" --skip-networking --socket=/run/mysqld/mysqld.sock 2>/var/log/db.log &
wait_for mariadb -e 'select 1'
slurmdbd -D 2>/dev/null &
wait_for sacctmgr show cluster
slurmctld -D 2>/dev/null &
wait_for sh -c 'sacctmgr -nP show tres | grep -q gpu:h100'

sacctmgr -i add account science GrpTRES=gres/gpu=7
sacctmgr -i add account vision Parent=science
sacctmgr -i add user ada,bo Account=vision
sacctmgr -i modify qos normal set MaxTRESPerUser=gres/gpu:h100=6
slurmd -D -N gpu1 2>/dev/null &
slurmd -D -N gpu2 2>/dev/null &
wait_for sh -c '[ "$(sinfo -h -t idle -o %D)" = 2 ]'
touch ready
wait
