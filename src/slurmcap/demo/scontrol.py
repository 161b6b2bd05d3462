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
    host, kind = site.HOSTS[node], site.HOST_TYPE[node]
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
        f"Partitions={','.join(each.name for each in site.PARTITIONS if kind in each.node_types)} ",
        f"BootTime={booted} SlurmdStartTime={booted}",
        f"LastBusyTime={timestamp(site.EXPORTED_AT)} ResumeAfterTime=None",
        f"CfgTRES=cpu={kind.cpus},mem={memory(kind.memory_gib)},"
        f"billing={site.billing(kind.cpus, kind.gpus)}{_gres({kind.name: kind.gpus})}",
        "AllocTRES="
        + (f"cpu={cpus},mem={memory(memory_gib)}" if cpus else "")
        + _gres({kind.name: gpus}),
        "CurrentWatts=0 AveWatts=0",
    ]
    if fault:
        lines.append(f"Reason={fault.reason} [root@{timestamp(fault.start_at)}]")
    return _block(lines)


def partitions() -> str:
    return "".join(_partition(each) for each in site.PARTITIONS)


def _partition(partition: site.Partition) -> str:
    kinds = partition.node_types
    hosts = [host for kind in kinds for host in kind.hosts]
    count, cpus = len(hosts), sum(kind.nodes * kind.cpus for kind in kinds)
    memory_gib = sum(kind.nodes * kind.memory_gib for kind in kinds)
    gpus = {kind.name: kind.nodes * kind.gpus for kind in kinds}
    is_default = partition is site.PARTITIONS[0]
    return _block(
        [
            f"PartitionName={partition.name}",
            f"AllowGroups=ALL AllowAccounts={partition.owner or 'ALL'} AllowQos=ALL",
            f"AllocNodes=ALL Default={'YES' if is_default else 'NO'} QoS=N/A",
            "DefaultTime=01:00:00 DisableRootJobs=NO ExclusiveUser=NO ExclusiveTopo=NO "
            "GraceTime=0 Hidden=NO",
            f"MaxNodes=UNLIMITED MaxTime={clock(site.MAX_DAYS * DAY)} MinNodes=0 LLN=NO "
            "MaxCPUsPerNode=UNLIMITED MaxCPUsPerSocket=UNLIMITED",
            f"Nodes={compress(hosts)}",
            f"PriorityJobFactor=1 PriorityTier={partition.priority_tier} RootOnly=NO ReqResv=NO "
            "OverSubscribe=NO",
            "OverTimeLimit=NONE PreemptMode=REQUEUE",
            f"State=UP TotalCPUs={cpus} TotalNodes={count} SelectTypeParameters=NONE",
            "JobDefaults=(null)",
            "DefMemPerNode=UNLIMITED MaxMemPerNode=UNLIMITED",
            f"TRES=cpu={cpus},mem={memory(memory_gib)},node={count},"
            f"billing={site.billing(cpus, sum(gpus.values()))}{_gres(gpus)}",
            f"TRESBillingWeights=CPU=1,GRES/gpu={site.BILLING_PER_GPU}",
        ]
    )


def config() -> str:
    """The settings that bear on scheduling. A real cluster prints some two hundred more."""
    policy = site.POLICY
    settings = {
        "AccountingStorageEnforce": "associations,limits,qos",
        "AccountingStorageTRES": "cpu,mem,energy,node,billing,fs/disk,vmem,pages,gres/gpu,"
        "gres/gpu:a100,gres/gpu:h100,gres/gpu:l40s,gres/gpu:v100,gres/gpumem,gres/gpuutil",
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


def _gres(gpus: dict[str, int]) -> str:
    typed = "".join(f",gres/gpu:{name}={count}" for name, count in sorted(gpus.items()) if count)
    return typed and f",gres/gpu={sum(gpus.values())}{typed}"


def _block(lines: list[str]) -> str:
    return "\n   ".join(lines) + "\n\n"
