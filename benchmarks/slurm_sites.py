"""Synthetic sites and job streams for real Slurm, each unlike the reference what-ifs."""

from dataclasses import dataclass, field, replace

import numpy as np

USERS = [f"u{number}" for number in range(8)]
PROMPT = "bf_interval=2,bf_resolution=5,bf_continue,sched_interval=2,batch_sched_delay=0"


@dataclass(frozen=True)
class Site:
    nodes: dict[str, tuple[int, int]]  # by GPU type: how many, and the GPUs in each
    settings: dict[str, str]
    qos: dict[str, str] = field(default_factory=dict)  # by name: what sacctmgr sets

    def but(self, nodes=(), settings=(), qos=()):
        return replace(
            self,
            nodes=self.nodes | dict(nodes),
            settings=self.settings | dict(settings),
            qos=self.qos | dict(qos),
        )

    def write(self, folder):
        """In the form that tests/collect/real_slurm.sh takes."""
        slurm = [f"{key}={value}" for key, value in self.settings.items()]
        slurm += [
            "SelectTypeParameters=CR_Core_Memory",
            "KillWait=5",
            "AccountingStorageTRES=gres/gpu,gres/gpu:h100,gres/gpu:a100",
        ]
        gres, first = [], 1
        for kind, (count, gpus) in self.nodes.items():
            last = first + count - 1
            names = f"NodeName=gpu[{first}-{last}]"
            slurm.append(
                f"{names} CPUs={8 * gpus} RealMemory={100_000 * gpus} Gres=gpu:{kind}:{gpus} "
                f"Port=[{17000 + first}-{17000 + last}]"
            )
            gres.append(f"{names} Name=gpu Type={kind} File=/var/spool/gpus/[0-{gpus - 1}]")
            first = last + 1
        slurm.append("PartitionName=gpu Nodes=ALL Default=YES")
        accounts = [f"add qos {name}" for name in self.qos if name != "normal"]
        accounts += [f"modify qos {name} set {own}" for name, own in self.qos.items()]
        for number, shares in enumerate((50, 30, 20)):
            accounts.append(f"add account a{number} Fairshare={shares}")
            users, allowed = ",".join(USERS[number::3]), ",".join({"normal", *self.qos})
            accounts.append(f"add user {users} Account=a{number} QOS={allowed} DefaultQOS=normal")
        files = {
            "slurm.conf": slurm,
            "gres.conf": gres,
            "users": USERS,
            "accounts.sh": [f"sacctmgr -i {line}" for line in accounts],
        }
        for name, lines in files.items():
            (folder / name).write_text("".join(f"{line}\n" for line in lines))


@dataclass(frozen=True)
class Stream:
    """Each mapping gives the shares of its keys."""

    busy_gpus: float
    widths: dict[tuple[int, int], float]  # nodes, and GPUs on each
    qos: dict[str, float]
    types: dict[str, float] = field(default_factory=lambda: {"": 1})
    tasks: dict[int, float] = field(default_factory=lambda: {1: 1})

    def submissions(self, seconds, seed):
        """Gives each one's moment, user and sbatch options."""
        rng = np.random.default_rng(seed)

        def drawn(shares):
            weights = np.array(list(shares.values()))
            return list(shares)[rng.choice(len(shares), p=weights / weights.sum())]

        jobs, work = [], 0
        while work < self.busy_gpus * seconds:
            (nodes, gpus), tasks = drawn(self.widths), drawn(self.tasks)
            tasks = tasks if nodes * gpus == 1 else 1
            run = int(np.clip(rng.lognormal(2.7, 0.9), 2, 150))
            options = (
                f"--qos={drawn(self.qos)} --nodes={nodes} --gres=gpu:{drawn(self.types)}{gpus} "
                f"--ntasks-per-node=1 --cpus-per-task={gpus * 4} "
                f"--mem={gpus * 16}G --time={int(run * rng.uniform(1.2, 4) / 60) + 1} "
                f"{f'--array=1-{tasks} ' * (tasks > 1)}--wrap='sleep {run}'"
            )
            jobs.append((drawn({user: 1 / n for n, user in enumerate(USERS, 1)}), options))
            work += nodes * gpus * run * tasks
        moments = np.sort(rng.uniform(0, seconds, len(jobs)))
        return [(moment, *job) for moment, job in zip(moments, jobs, strict=True)]


MULTIFACTOR = {
    "PriorityType": "priority/multifactor",
    "PriorityCalcPeriod": "1",
    "PriorityDecayHalfLife": "10",
    "PriorityMaxAge": "10",
    "PriorityWeightAge": "1000",
    "SchedulerParameters": PROMPT,
}
CAPPED = Site(
    {"h100": (6, 4)},
    MULTIFACTOR | {"PriorityWeightQOS": "10000", "PriorityWeightFairShare": "3000"},
    {"low": "Priority=1", "normal": "Priority=10 MaxTRESPerUser=gres/gpu=4"},
)
MIXED = Site(
    {"h100": (2, 8), "a100": (4, 4)},
    {"PriorityType": "priority/basic", "SchedulerParameters": "bf_interval=10"},
)
WIDE = Site({"h100": (5, 8)}, MULTIFACTOR | {"PriorityWeightJobSize": "2000"})
PREEMPTING = {"PreemptType": "preempt/qos", "PreemptMode": "REQUEUE"}

# For each stream, the site that it ran on, then its what-ifs by `slurmcap simulate`'s option.
EXPERIMENTS = {
    "A cap on each user, and fair share": (
        Stream(19, {(1, 1): 10, (1, 2): 4, (1, 4): 3}, {"normal": 2, "low": 1}),
        {
            "": CAPPED,
            "--add=8": CAPPED.but(nodes={"h100": (8, 4)}),
            "--no-limits": CAPPED.but(qos={"normal": "Priority=10"}),
            "--preempt": CAPPED.but(
                settings=PREEMPTING, qos={"normal": f"{CAPPED.qos['normal']} Preempt=low"}
            ),
        },
    ),
    "Two GPU types, arrays, and arrival order": (
        Stream(
            22,
            {(1, 1): 10, (1, 2): 4, (1, 4): 3},
            {"normal": 1},
            types={"h100:": 2, "a100:": 1, "": 1},
            tasks={1: 12, 8: 1},
        ),
        {
            "": MIXED,
            "--add=h100=8": MIXED.but(nodes={"h100": (3, 8)}),
            "--add=a100=-4": MIXED.but(nodes={"a100": (3, 4)}),
        },
    ),
    "Wide jobs, favoured by size": (
        Stream(32, {(1, 1): 12, (1, 2): 4, (1, 4): 3, (1, 8): 2, (2, 8): 1}, {"normal": 1}),
        {
            "": WIDE,
            "--add=16": WIDE.but(nodes={"h100": (7, 8)}),
            "--no-backfill": WIDE.but(settings={"SchedulerType": "sched/builtin"}),
        },
    ),
}
