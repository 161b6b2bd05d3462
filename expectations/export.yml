# Whether the files, taken together, are a fair picture of the period.
name: export
expectations:
  - type: expect_column_values_to_be_between
    kwargs: {column: covered_share, min_value: 0.5}
    severity: critical
    meta:
      view: checked_period
      check: The data covers at least half of the period
      problem: The data covers less than half of the period
      doubt: every figure, as a description of the whole period
      way_out: Ingest the missing dates, or review just what is there with --quarter all.
      # The plan goes by the covered time alone, and says how little that is.
      advice: stands

  - type: expect_column_values_to_be_between
    kwargs: {column: users, min_value: 2}
    severity: critical
    meta:
      view: checked_period
      check: The export shows more than one user
      problem: The export shows only one user's jobs
      doubt: every figure, as the rest of the cluster's work is missing
      way_out: Export with sacct --allusers, as an operator if PrivateData hides others' jobs.

  - type: expect_column_values_to_be_between
    kwargs: {column: rejected_share, max_value: 0.01}
    severity: critical
    meta:
      view: checked_period
      check: At most 1% of rows were rejected
      problem: More than 1% of the rows could not be read
      doubt: every total, as those jobs are missing
      way_out: See why with `slurmcap sql "from rejected_rows"`, then ingest again with --replace.

  - type: expect_column_values_to_be_between
    kwargs: {column: unreadable_rows, max_value: 0}
    meta:
      view: checked_files
      check: Every row could be read
      problem: Some rows could not be read
      doubt: totals, from which those rows are missing
      way_out: See why with `slurmcap sql "from rejected_rows"`.

  - type: expect_column_values_to_be_null
    kwargs: {column: warning}
    meta:
      view: checked_warnings
      check: The files were read without warnings
      problem: Reading the files gave warnings
      doubt: whatever each warning names

  - type: expect_column_values_to_be_between
    kwargs: {column: gap_hours, max_value: 24}
    meta:
      view: checked_gaps
      check: No gap in the data is longer than a day
      problem: The data has gaps
      doubt: totals, which leave out the missing time; rates and utilization use only the covered time
      way_out: Ingest the missing dates.

  - type: expect_column_values_to_be_between
    kwargs: {column: users, min_value: 2}
    meta:
      view: checked_weeks
      check: No week shows only one user
      problem: Some weeks show only one user's jobs
      doubt: load and waits in those weeks, if they were exported without the others' jobs
      way_out: Export those weeks again with sacct --allusers, as an operator.

  - type: expect_column_values_to_be_null
    kwargs: {column: submitted_at}
    meta:
      view: checked_strays
      check: No job is dated far from all the others
      problem: Some jobs are dated far from all the others, and were kept out of the coverage and the demand
      doubt: the dates of these jobs
      way_out: If the dates are wrong, correct or remove the rows and ingest again with --replace.

  - type: expect_column_values_to_be_null
    kwargs: {column: from_at}
    meta:
      view: checked_outages
      check: The cluster had no long outage
      problem: The cluster had a long outage, whose days were kept out of the demand and the arrival rates
      doubt: utilization and waits in the outage's quarter, which include it
      way_out: To leave those days out of everything, name them under [[review.exclude]].
