# Each file of jobs against the earlier ones of the same cluster and kind of source.
name: loads
expectations:
  # Holidays and deadlines move a week by a factor of two or three.
  - type: expect_column_values_to_be_between
    kwargs: {column: volume_ratio, min_value: 0.2, max_value: 10}
    meta:
      view: checked_volumes
      check: Each load has about as many jobs a day as the ones before
      problem: Some loads have far fewer or far more jobs a day than the ones before
      doubt: load, utilization and the forecast, if these or the earlier exports were filtered
      way_out: >-
        Export that time again with sacct --allusers and no other filter, and ingest it. If the
        cluster was closed, name those days under [[review.exclude]].

  - type: expect_column_values_to_be_between
    kwargs: {column: rise_in_unknown_share, max_value: 0.25}
    meta:
      view: checked_unknowns
      check: No load has many more unknown values than the ones before
      problem: Some loads lack values that the ones before had
      doubt: whatever rests on those columns, in the time that these files cover
      way_out: Export that time again with the same fields as before, and ingest it.
