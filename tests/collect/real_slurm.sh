#!/bin/bash
# A small real Slurm with fake GPUs: real_slurm.sh SCRATCH SITE [COMMAND...]
# SITE is a folder like site/. It runs until the command ends, or else until it is killed.
# It must be started in private network, mount, hostname and process namespaces, so that the
# machine gets no new ports, users or files, and no daemon outlives this script.
set -euo pipefail
[ $$ = 1 ] || { echo "start this under unshare --pid --fork" >&2; exit 1; }
cd "$1"
site=$2

wait_for() {
    for _ in $(seq 800); do "$@" >/dev/null 2>&1 && return; sleep 0.25; done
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
awk '{ print $0 ":x:" 2000 + NR ":" 2000 + NR "::/:/bin/sh" }' "$site/users" | cat /etc/passwd - >passwd
awk '{ print $0 ":x:" 2000 + NR ":" }' "$site/users" | cat /etc/group - >group
echo 127.0.0.1 localhost ctl gpu{1..16} >hosts
for file in passwd group hosts; do chmod 644 $file; mount --bind $file /etc/$file; done

mkdir -p /run/munge /run/mysqld /var/spool/{state,gpus,mysql}
for gpu in {0..7}; do mknod /var/spool/gpus/$gpu c 1 3; done
cp "$site/gres.conf" /etc/slurm
echo 'CgroupPlugin=cgroup/v1' >/etc/slurm/cgroup.conf
cat - "$site/slurm.conf" >/etc/slurm/slurm.conf <<END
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
SelectType=select/cons_tres
GresTypes=gpu
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStorageEnforce=associations,limits,qos
END
(umask 077; cat >/etc/slurm/slurmdbd.conf) <<END
DbdHost=ctl
SlurmUser=root
LogFile=/var/log/slurmdbd.log
PidFile=/run/slurmdbd.pid
PrivateData=jobs
PurgeJobAfter=12months
StorageType=accounting_storage/mysql
StorageHost=localhost
StorageUser=root
END

(umask 077; head -c 128 /dev/urandom >/run/munge/key)
munged --foreground --force --key-file=/run/munge/key --seed-file=/run/munge/seed \
    2>/var/log/munged.log &
database=(--no-defaults --user=root --datadir=/var/spool/mysql --innodb-log-file-size=8M)
database+=(--tmpdir=/var/spool)  # a starting server deletes the temporary tables of any other
mariadb-install-db "${database[@]}" --skip-test-db >/var/log/install.log 2>&1
mariadbd "${database[@]}" --skip-networking --socket=/run/mysqld/mysqld.sock 2>/var/log/db.log &
wait_for mariadb -e 'select 1'
slurmdbd -D 2>/dev/null &
wait_for sacctmgr show cluster
slurmctld -D 2>/dev/null &
wait_for sh -c 'sacctmgr -nP show tres | grep -q gpu:h100'
wait_for sh -c 'sacctmgr -nP show cluster | grep -q test'

bash -e "$site/accounts.sh"
for node in $(sinfo -hN -o %N | sort -u); do slurmd -D -N "$node" 2>/dev/null & done
wait_for sh -c '[ "$(sinfo -h -o %t | sort -u)" = idle ]'
touch ready
if [ $# -gt 2 ]; then "${@:3}"; else wait; fi
