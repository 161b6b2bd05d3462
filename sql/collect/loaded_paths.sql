select path from files where taken_at is not null;
