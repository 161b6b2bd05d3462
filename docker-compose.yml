# slurmcap as a service. docs/scheduling.md says what goes in .env and slurmcap.toml.
name: slurmcap

x-confined: &confined
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-own-image: &own-image
  <<: *confined
  init: true
  build:
    context: .
    args:
      UID: ${SLURMCAP_UID:-1000}

x-login: &login slurmcap:${PREFECT_PASSWORD:?set PREFECT_PASSWORD in .env}

x-no-telemetry: &no-telemetry
  DO_NOT_TRACK: "1"
  PREFECT_SERVER_ANALYTICS_ENABLED: "false"
  PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT: "false"

services:
  postgres:
    image: postgres:17.6-alpine
    restart: unless-stopped
    environment:
      POSTGRES_DB: prefect
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD: &database-password ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the image's set-up runs a temporary server on the socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, prefect]
      interval: 5s
      retries: 12

  prefect:
    <<: *own-image
    command: [prefect, server, start, --host, 0.0.0.0, --port, "4200"]
    environment:
      <<: *no-telemetry
      PREFECT_SERVER_API_AUTH_STRING: *login
      # In parts, since a password in a URL would need escaping.
      PREFECT_SERVER_DATABASE_DRIVER: postgresql+asyncpg
      PREFECT_SERVER_DATABASE_HOST: postgres
      PREFECT_SERVER_DATABASE_PORT: "5432"
      PREFECT_SERVER_DATABASE_NAME: prefect
      PREFECT_SERVER_DATABASE_USER: prefect
      PREFECT_SERVER_DATABASE_PASSWORD: *database-password
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /srv/slurmcap/ui
    ports:
      - 127.0.0.1:4200:4200
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.urlopen("http://127.0.0.1:4200/api/ready")
      interval: 15s
      start_period: 3m

  slurmcap:
    <<: *own-image
    command: [slurmcap, schedule, --db, db/slurmcap.duckdb]
    environment:
      <<: *no-telemetry
      PREFECT_API_URL: http://prefect:4200/api
      PREFECT_API_AUTH_STRING: *login
      # For the health check, which fails when it has stopped asking for runs.
      PREFECT_RUNNER_SERVER_ENABLE: "true"
      PREFECT_RUNNER_SERVER_HOST: 127.0.0.1
      PREFECT_RUNNER_SERVER_PORT: "8080"
      SLURMCAP_SMTP_PASSWORD: ${SLURMCAP_SMTP_PASSWORD:-}
    volumes:
      - database:/srv/slurmcap/db
      - archive:/srv/slurmcap/slurmcap-archive
      - type: bind
        source: ./slurmcap.toml
        target: /srv/slurmcap/slurmcap.toml
        read_only: true
        bind: {create_host_path: false}
      - type: bind
        source: ${SLURMCAP_DROP:-./drop}
        target: /srv/slurmcap/drop
        read_only: true
        bind: {create_host_path: false}
    depends_on:
      prefect: {condition: service_healthy}
    stop_grace_period: 1m
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.urlopen("http://127.0.0.1:8080/health")
      interval: 30s
      start_period: 2m

  # Catches all mail and shows it in a browser: `docker compose --profile trial up`.
  mailpit:
    <<: *confined
    image: axllent/mailpit:v1.30.1
    profiles: [trial]
    environment:
      MP_SMTP_BIND_ADDR: 0.0.0.0:1025
      MP_UI_BIND_ADDR: 0.0.0.0:8025
      MP_UI_AUTH: *login
      MP_DISABLE_VERSION_CHECK: "true"
      MP_SMTP_DISABLE_RDNS: "true"
    ports:
      - 127.0.0.1:8025:8025
    healthcheck:
      test: [CMD, /mailpit, readyz]
      interval: 15s

volumes:
  archive:
  database:
  postgres:
