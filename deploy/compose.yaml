# A fleet on one machine. scripts/write-compose-env writes the .env file that it needs, and
# docs/operator/compose.md describes the variables.

x-confined: &confined
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:${NO_NEW_PRIVILEGES:-true}"]
  logging:
    driver: local

x-gradefleet: &gradefleet
  <<: *confined
  image: ${IMAGE:-gradefleet:latest}
  env_file: .env
  # This also stops the services before their servers, so that jobs in hand can commit.
  depends_on:
    rabbitmq: {condition: service_healthy}
    redis: {condition: service_healthy}

x-addresses: &addresses
  GRADEFLEET_AMQP__URL: amqp://gradefleet:${RABBITMQ_PASSWORD:?run deploy/scripts/write-compose-env}@rabbitmq:5672/%2f
  GRADEFLEET_REDIS__URL: redis://:${REDIS_PASSWORD:?run deploy/scripts/write-compose-env}@redis:6379
  GRADEFLEET_TELEMETRY__LISTEN: 0.0.0.0:9090

x-often: &often
  interval: 5s
  timeout: 10s
  retries: 3

services:
  dispatcher:
    <<: *gradefleet
    command: [dispatcher]
    environment:
      <<: *addresses
      GRADEFLEET_HTTP__LISTEN: 0.0.0.0:8000
    # Only .env makes this the asset store, so a fleet that has a store of its own keeps it.
    volumes: ["assets:/var/lib/gradefleet/assets"]
    networks: [default, database]
    ports: ["${API_ADDRESS:-127.0.0.1:8000}:8000"]
    stop_grace_period: 2m
    healthcheck:
      <<: *often
      test: [CMD, gradefleet, probe]
      start_period: 1m

  worker:
    <<: *gradefleet
    command: [worker]
    environment:
      <<: *addresses
      GRADEFLEET_ASSETS__DISK_CACHE_DIR: ${GRADEFLEET_ASSETS__DISK_CACHE_DIR:-/var/cache/gradefleet}
      # Workers have no use for these secrets in .env.
      GRADEFLEET_AUTH__STAFF_TOKENS: ""
      GRADEFLEET_AUTH__SUBMIT_TOKENS: ""
      GRADEFLEET_AUTH__SIGNING_SECRETS: ""
      GRADEFLEET_DATABASE__URL: ""
      POSTGRES_PASSWORD: ""
    volumes:
      # Sandboxes are containers of this machine's Docker, beside the workers.
      - ${DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock
      - assets:/var/lib/gradefleet/assets:ro
      - asset-cache:/var/cache/gradefleet
    group_add: ["${DOCKER_SOCKET_GID:?run deploy/scripts/write-compose-env}"]
    deploy:
      replicas: ${WORKERS:-1}
    stop_grace_period: ${WORKER_STOP_GRACE:-20m}
    healthcheck:
      <<: *often
      test: [CMD, gradefleet, probe]
      # The first worker builds the sandbox images.
      start_period: 30m

  rabbitmq:
    <<: *confined
    image: rabbitmq:4.2
    user: rabbitmq
    environment:
      # The data's folder is named after the node, and a new container has a new host name.
      RABBITMQ_NODENAME: rabbit@localhost
      RABBITMQ_DEFAULT_USER: gradefleet
      RABBITMQ_DEFAULT_PASS: ${RABBITMQ_PASSWORD}
      RABBITMQ_LOGS: "-"
      RABBITMQ_LOG_BASE: /tmp
      RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS: -rabbit consumer_timeout ${CONSUMER_TIMEOUT_S:-1800}000
    volumes: ["rabbitmq:/var/lib/rabbitmq"]
    # Erlang sizes its tables by this limit, which on some hosts is a billion.
    ulimits:
      nofile: 16384
    stop_grace_period: 1m
    healthcheck:
      <<: *often
      # rabbitmq-diagnostics would start an Erlang machine each time, beside timed programs.
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/5672"]
      start_period: 5m

  redis:
    <<: *confined
    image: redis:8.6
    user: redis
    command:
      - redis-server
      - --dir
      - /data
      - --appendonly
      - "yes"
      - --appendfsync
      - ${REDIS_APPENDFSYNC:-always}
      - --save
      - ""
      - --maxmemory
      - ${REDIS_MAXMEMORY:-1gb}
      - --maxmemory-policy
      - noeviction
      - --requirepass
      - ${REDIS_PASSWORD}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    volumes: ["redis:/data"]
    stop_grace_period: 1m
    healthcheck:
      <<: *often
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      start_period: 5m

  # Only .env switches this on and gives the dispatcher its address, so a fleet that began without
  # a database stays so until its operator chooses. The dispatcher waits for it by itself.
  postgres:
    <<: *confined
    profiles: [postgres]
    image: postgres:18
    user: postgres
    entrypoint: [sh, /start-postgresql.sh]
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
      # With these, psql and pg_dump need no arguments.
      PGHOST: /tmp
      PGUSER: gradefleet
    networks: [database]
    volumes:
      - postgres:/var/lib/postgresql
      - ../helm/gradefleet/files/start-postgresql.sh:/start-postgresql.sh:ro
    # Parallel queries can need more than the 64 MiB that a container gets.
    shm_size: 256m
    # After SIGTERM, PostgreSQL would wait for its clients to leave.
    stop_signal: SIGINT
    stop_grace_period: 1m
    healthcheck:
      <<: *often
      test: [CMD, pg_isready, --quiet]
      start_period: 5m

networks:
  # Workers are not on this network.
  database:
    internal: true

volumes:
  asset-cache:
  assets:
  postgres:
  rabbitmq:
  redis:
