#!/bin/bash
# Makes exports/: real_slurm.sh SCRATCH site/ run.sh exports/, as tests/collect does.
# Each user tries one of Slurm's rules, and none is in another's way.
set -eu
exports=$1
cd /
submit() {
    for _ in $(seq "$2"); do
        sbatch --uid="$1" --output=/dev/null --quiet --wrap='trap "" TERM; sleep ${LASTS:-20}' "${@:3}"
    done
}
LASTS=200 submit victim 1 --qos=low --partition=single --gpus=4
submit lifted 4 --qos=threejobs
submit partfirst 3 --qos=onejob --partition=capped
submit overpart 2 --qos=over --partition=capped
submit notlifted 2 --qos=peruser
submit grplifted 3 --qos=group
submit counted 1 --qos=threejobs
submit counted 1
submit both 3
submit nodes 3 --qos=onenode --partition=pair --cpus-per-task=3 --gpus=1
submit minutes 3
submit double 2 --qos=double
submit half 5 --qos=half
sleep 5
submit urgent 1 --qos=high --partition=single --gpus=4
submit barred 1 --partition=single
sleep 50
scancel --user=barred
for _ in $(seq 120); do [ -n "$(squeue --noheader)" ] && sleep 1; done
sleep 6

cd "$exports"
scontrol show config | grep -E '^(Config|ClusterName|SLURM_VERSION|AccountingStorageEnf|Pr[ie][oe]|Sched|Select)' >config.txt
scontrol show partition >partitions.txt
scontrol --oneliner show node >nodes.txt
sacctmgr -P show qos >qos.txt
sacctmgr -P show assoc format=Cluster,Account,ParentName,User,Partition,Share,Priority,GrpJobs,GrpTRES,MaxJobs,QOS,DefaultQOS,GrpTRESRunMins,GrpTRESMins,GrpWall,GrpSubmit,MaxSubmit,MaxWall >associations.txt
SLURM_TIME_FORMAT=%s sacct -aXDP -S now-1hour -o Cluster,JobID,User,Account,Partition,QOS,Submit,Eligible,Start,End,Timelimit,State,Priority,ReqTRES,AllocTRES,NodeList,Reason >jobs.txt
