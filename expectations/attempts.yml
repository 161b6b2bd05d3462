# `meta.view` names the view that an expectation reads. `severity: critical` makes a check blocking.
name: attempts
expectations:
  - type: expect_column_values_to_be_unique
    kwargs: {column: attempt_id}
    severity: critical
    meta:
      view: checked_keys
      check: Each job id and submit time belongs to one job
      problem: Different jobs share an id and a submit time
      doubt: every total, as only one job of each pair is counted
      way_out: If the files come from different clusters, ingest each with its own --cluster.

  - type: expect_column_values_to_be_between
    kwargs: {column: submit_to_start_seconds, min_value: 0}
    meta:
      check: Jobs start after they are submitted
      problem: Some jobs start before they were submitted
      doubt: waits, from which these jobs are left out
      way_out: Check the time zone given to ingest, and the clocks of the Slurm hosts.

  - type: expect_column_values_to_be_between
    kwargs: {column: start_to_end_seconds, min_value: 0}
    meta:
      check: Jobs end after they start
      problem: Some jobs end before they start
      doubt: run times and utilization, in which these jobs count for nothing
      way_out: Check the time zone given to ingest, and the clocks of the Slurm hosts.

  - type: expect_column_values_to_be_in_set
    kwargs:
      column: checked_state
      value_set: [
        BOOT_FAIL, CANCELLED, COMPLETED, DEADLINE, FAILED, NODE_FAIL, OUT_OF_MEMORY, PENDING,
        PREEMPTED, REQUEUED, RESIZING, RUNNING, SUSPENDED, TIMEOUT,
      ]
    meta:
      check: Every state is one that Slurm has
      problem: Some jobs have no known state
      doubt: failure rates, from which these jobs are left out
      way_out: Export the State column whole, with --parsable2.

  - type: expect_column_values_to_not_be_in_set
    kwargs: {column: is_runaway, value_set: [true]}
    meta:
      check: No job is on record as running far past its time limit
      problem: Some runaway jobs are on record as running far past their time limit
      doubt: hours used, which count each of them only up to its limit, where sreport counts it all
      way_out: Close them with `sacctmgr show runawayjobs`, then export again.

  - type: expect_column_values_to_not_be_in_set
    kwargs: {column: is_unsized, value_set: [true]}
    meta:
      check: Every job that ran says how much it used
      problem: Some jobs do not say how many GPUs or CPUs they had
      doubt: utilization and hours used, from which these jobs are left out
      way_out: Export AllocTRES, and list gres/gpu in AccountingStorageTRES.

  - type: expect_column_pair_values_a_to_be_greater_than_b
    kwargs: {column_A: capacity, column_B: in_use, or_equal: true}
    meta:
      view: checked_capacity
      check: Use stays within capacity
      problem: At times more was in use than the cluster is said to have had
      doubt: capacity and utilization
      way_out: If the excess is more than brief, state the capacity, or correct it, with --capacity or in the config.
