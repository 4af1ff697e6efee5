# docker compose up --build [--scale worker=N]
# On a GPU: docker compose -f docker-compose.yml -f deploy/compose.gpu.yml up --build

x-dialcoref: &dialcoref
  build:
    context: .
    dockerfile: deploy/Dockerfile
    target: cpu
    args:
      MODELS: ${DIALCOREF_MODELS:-}
      PRECISION: ${DIALCOREF_PRECISION:-}
      NO_REWRITER: ${DIALCOREF_NO_REWRITER:-}
  environment:
    DIALCOREF_REDIS_URL: redis://redis:6379/0
    # Without a value, each is passed on from your shell or from .env, if it is set there.
    DIALCOREF_API_KEY:
    DIALCOREF_MODEL:
    DIALCOREF_ROOT_PATH:
    DIALCOREF_THREADS:
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # A document that crashes a worker ends its container.
  restart: unless-stopped
  depends_on:
    redis:
      condition: service_healthy

services:
  api:
    <<: *dialcoref
    command: [serve]
    ports: ["${DIALCOREF_PUBLISH:-127.0.0.1:8000}:8000"]
    stop_grace_period: 130s

  worker:
    <<: *dialcoref
    command: [worker]
    healthcheck:
      disable: true
    stop_grace_period: 15s

  redis:
    image: redis:7-alpine
    command: [redis-server, --appendonly, "yes", --appendfsync, always, --maxmemory-policy, noeviction]
    volumes: ["redis:/data"]
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  redis:
