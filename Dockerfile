# One image for both the Prefect server and slurmcap, so that their versions of Prefect agree.
FROM python:3.12.11-slim-bookworm AS base

FROM base AS build
RUN pip install --no-cache-dir uv==0.13.15
WORKDIR /source
COPY . .
# The lock file as constraints gives the tested versions, without the tools that test them.
RUN uv venv /opt/slurmcap \
    && uv pip install --no-cache --compile-bytecode --python /opt/slurmcap/bin/python \
        --constraint requirements.lock ".[pdf]"

FROM base
# Pango and the fonts are for the PDF and the charts.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        fonts-liberation libharfbuzz-subset0 libpango-1.0-0 libpangoft2-1.0-0 \
    && rm -rf /var/lib/apt/lists/*

# The id of whoever owns the config and the drop folder on the host, so that both can stay private.
ARG UID=1000
RUN test "$UID" -ne 0 \
    && useradd --no-log-init --create-home --uid "$UID" slurmcap \
    && install -d -o slurmcap -m 0700 /srv/slurmcap /srv/slurmcap/db /srv/slurmcap/slurmcap-archive

COPY --from=build /opt/slurmcap /opt/slurmcap
ENV PATH=/opt/slurmcap/bin:$PATH PYTHONUNBUFFERED=1
USER slurmcap
WORKDIR /srv/slurmcap
CMD ["slurmcap", "schedule", "--db", "db/slurmcap.duckdb"]
