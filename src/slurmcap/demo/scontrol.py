"""What `scontrol show` would print for nodes, partitions and the configuration."""

from slurmcap.cluster.hostlist import compress
from slurmcap.demo import site
from slurmcap.demo.faults import Fault
from slurmcap.demo.notation import clock, memory, timestamp
from slurmcap.demo.simulation import Attempt
from slurmcap.replay import Outcome
from slurmcap.units import DAY


def nodes(faults: list[Fault], attempts: list[Attempt]) -> str:
    running = [attempt for attempt in attempts if attempt.outcome == Outcome.RUNNING]
    open_faults = {fault.node: fault for fault in faults if fault.end_at > site.EXPORTED_AT}
    return "".join(
        _node(node, [each for each in running if node in each.nodes], open_faults.get(node))
        for node in range(len(site.HOSTS))
    )


def _node(node: int, running: list[Attempt], fault: Fault | None) -> str:
    host, kind = site.HOSTS[node], site.HOST_PARTITION[node]
    cpus = sum(each.job.cpus // each.job.nodes for each in running)
    gpus = sum(each.job.gpus // each.job.nodes for each in running)
    memory_gib = sum(each.job.memory_gib // each.job.nodes for each in running)
    state = "ALLOCATED" if cpus == kind.cpus else "MIXED" if cpus else "IDLE"
    if fault:
        state = "DOWN" if fault.is_failure else f"{state}+DRAIN"
    features = f"{kind.name},ib" if kind.gpus else "(null)"
    booted = timestamp(site.OPENED_AT)
    lines = [
        f"NodeName={host} Arch=x86_64 CoresPerSocket={kind.cpus // 2} ",
        f"CPUAlloc={cpus} CPUEfctv={kind.cpus} CPUTot={kind.cpus} CPULoad={cpus * 0.6:.2f}",
        f"AvailableFeatures={features}",
        f"ActiveFeatures={features}",
        f"Gres=gpu:{kind.name}:{kind.gpus}" if kind.gpus else "Gres=(null)",
        f"NodeAddr={host} NodeHostName={host} Version={site.SLURM_VERSION}",
        "OS=Linux 6.8.0 #1 SMP PREEMPT_DYNAMIC ",
        f"RealMemory={kind.memory_gib * 1024} AllocMem={memory_gib * 1024} "
        f"FreeMem={(kind.memory_gib - memory_gib) * 1024} Sockets=2 Boards=1",
        f"State={state} ThreadsPerCore=1 TmpDisk=0 Weight=1 Owner=N/A MCS_label=N/A",
        f"Partitions={kind.name} ",
        f"BootTime={booted} SlurmdStartTime={booted}",
        f"LastBusyTime={timestamp(site.EXPORTED_AT)} ResumeAfterTime=None",
        f"CfgTRES=cpu={kind.cpus},mem={memory(kind.memory_gib)},billing={kind.cpus}"
        + _gres(kind.name, kind.gpus),
        "AllocTRES="
        + (f"cpu={cpus},mem={memory(memory_gib)}" if cpus else "")
        + _gres(kind.name, gpus),
        "CurrentWatts=0 AveWatts=0",
    ]
    if fault:
        lines.append(f"Reason={fault.reason} [root@{timestamp(fault.start_at)}]")
    return _block(lines)


def partitions() -> str:
    return "".join(_partition(each) for each in site.PARTITIONS)


def _partition(partition: site.Partition) -> str:
    count, cpus = partition.nodes, partition.nodes * partition.cpus
    is_default = partition is site.PARTITIONS[0]
    return _block(
        [
            f"PartitionName={partition.name}",
            "AllowGroups=ALL AllowAccounts=ALL AllowQos=ALL",
            f"AllocNodes=ALL Default={'YES' if is_default else 'NO'} QoS=N/A",
            "DefaultTime=01:00:00 DisableRootJobs=NO ExclusiveUser=NO ExclusiveTopo=NO "
            "GraceTime=0 Hidden=NO",
            f"MaxNodes=UNLIMITED MaxTime={clock(site.MAX_DAYS * DAY)} MinNodes=0 LLN=NO "
            "MaxCPUsPerNode=UNLIMITED MaxCPUsPerSocket=UNLIMITED",
            f"Nodes={compress(partition.hosts)}",
            "PriorityJobFactor=1 PriorityTier=1 RootOnly=NO ReqResv=NO OverSubscribe=NO",
            "OverTimeLimit=NONE PreemptMode=REQUEUE",
            f"State=UP TotalCPUs={cpus} TotalNodes={count} SelectTypeParameters=NONE",
            "JobDefaults=(null)",
            "DefMemPerNode=UNLIMITED MaxMemPerNode=UNLIMITED",
            f"TRES=cpu={cpus},mem={memory(count * partition.memory_gib)},node={count},"
            f"billing={cpus}" + _gres(partition.name, count * partition.gpus),
        ]
    )


def config() -> str:
    """The settings that bear on scheduling. A real cluster prints some two hundred more."""
    policy = site.POLICY
    settings = {
        "AccountingStorageEnforce": "associations,limits,qos",
        "AccountingStorageTRES": "cpu,mem,energy,node,billing,fs/disk,vmem,pages,gres/gpu,"
        "gres/gpu:a100,gres/gpu:h100,gres/gpumem,gres/gpuutil",
        "AccountingStorageType": "accounting_storage/slurmdbd",
        "ClusterName": site.CLUSTER,
        "GresTypes": "gpu",
        "JobRequeue": 1,
        "PreemptMode": "REQUEUE",
        "PreemptType": "preempt/qos",
        "PreemptExemptTime": clock(0),
        "PriorityDecayHalfLife": clock(policy.half_life_seconds),
        "PriorityCalcPeriod": clock(policy.priority_period_seconds),
        "PriorityFavorSmall": "no",
        "PriorityFlags": "",
        "PriorityMaxAge": clock(policy.max_age_seconds),
        "PriorityType": "priority/multifactor",
        "PriorityWeightAge": int(policy.weight_age),
        "PriorityWeightAssoc": 0,
        "PriorityWeightFairShare": int(policy.weight_fair_share),
        "PriorityWeightJobSize": int(policy.weight_size),
        "PriorityWeightPartition": int(policy.weight_partition),
        "PriorityWeightQOS": int(policy.weight_qos),
        "PriorityWeightTRES": "(null)",
        "SchedulerParameters": f"batch_sched_delay=0,bf_continue,"
        f"bf_window={policy.backfill_window_seconds / 60:.0f}",
        "SchedulerType": "sched/backfill",
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_CORE_MEMORY",
        "SLURM_VERSION": site.SLURM_VERSION,
    }
    lines = [f"{key:<23} = {value}" for key, value in settings.items()]
    return "\n".join([f"Configuration data as of {timestamp(site.EXPORTED_AT)}", *lines, ""])


def _gres(gpu_type: str, gpus: int) -> str:
    return f",gres/gpu={gpus},gres/gpu:{gpu_type}={gpus}" if gpus else ""


def _block(lines: list[str]) -> str:
    return "\n   ".join(lines) + "\n\n"
