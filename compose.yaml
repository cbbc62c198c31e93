# Compose 1.29 accepts this file, but it has not been run in containers. Please report what fails.
#
# The API, PostgreSQL and workers on one host, with buckets as folders in the volume `data`.
# Put the four variables marked `:?` in a file named .env, with any other settings, then:
#   docker compose up --scale worker=2
# docs/operating.md says what changes for S3 and for several hosts.

x-reelastic: &reelastic
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 35s # longer than REELASTIC_DRAIN_SECONDS
  volumes:
    - data:/data
  env_file: .env
  environment:
    REELASTIC_DATABASE_URL: postgresql://reelastic@database/reelastic
    PGPASSWORD: ${POSTGRES_PASSWORD:?}
    REELASTIC_ACCESS_KEY_ID: ${REELASTIC_ACCESS_KEY_ID:?}
    REELASTIC_SECRET_ACCESS_KEY: ${REELASTIC_SECRET_ACCESS_KEY:?}
    REELASTIC_MASTER_KEY: ${REELASTIC_MASTER_KEY:?}
    REELASTIC_PUBLIC_URL: ${REELASTIC_PUBLIC_URL:-http://127.0.0.1:8925}
    # These come from the shell too, and stay unset where neither it nor .env has them.
    REELASTIC_TOPICS:
    REELASTIC_EVENT_RULES:
    REELASTIC_SNS:
    REELASTIC_STORAGE:
    REELASTIC_SCRATCH:
    REELASTIC_ALLOWED_HOSTS:
    REELASTIC_ASSUME_ROLE:
    REELASTIC_KMS:
    REELASTIC_REGION:
    REELASTIC_ACCOUNT_ID:
    AWS_ACCESS_KEY_ID:
    AWS_SECRET_ACCESS_KEY:
    AWS_SESSION_TOKEN:
    AWS_ENDPOINT_URL:
    AWS_ENDPOINT_URL_S3:
  depends_on:
    database:
      condition: service_healthy

services:
  api:
    <<: *reelastic
    command: ["serve", "--workers", "0"]
    ports:
      - 127.0.0.1:8925:8925
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:8925/healthz")
      interval: 10s

  worker:
    <<: *reelastic
    command: ["worker"]

  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: reelastic
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "reelastic"]
      interval: 2s

volumes:
  data:
  database:
