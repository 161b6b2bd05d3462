select count(distinct gpus > 0) = 2
from attempts semi join period
    on period.cluster = attempts.cluster and submitted_at >= from_at and submitted_at < to_at;
