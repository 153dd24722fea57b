# docs/operations.md explains this stack. Set POSTGRES_PASSWORD, and a profile: cpu or gpu.

name: geostyle

x-geostyle: &geostyle
  # No `image` key: services that build the same tag in parallel collide. They share its layers.
  build: .
  restart: unless-stopped
  init: true
  environment:
    GEOSTYLE_POSTGRES_URL: postgresql://geostyle@postgres/geostyle
    PGPASSWORD: ${POSTGRES_PASSWORD:?Choose a password and set POSTGRES_PASSWORD}
  volumes:
    # In the short syntax, a relative path with no leading ./ would name a volume.
    - type: bind
      source: ${GEOSTYLE_HOME:-geostyle-home}
      target: /data
      bind: {create_host_path: false} # Docker would create it for root alone
    - models:/models
  depends_on:
    postgres:
      condition: service_healthy

x-code: &code
  <<: *geostyle
  command: [geostyle, serve, code, --host, 0.0.0.0, --port, "4000"]
  shm_size: 2gb
  networks:
    default:
      aliases: [code]
  healthcheck:
    test: [CMD, dagster, api, grpc-health-check, --port, "4000"]
    interval: 30s
    timeout: 20s
    start_period: 60s

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: geostyle
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Choose a password and set POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, geostyle]
      interval: 5s

  # Runs execute in the code server, so it alone needs the GPU.
  code-cpu:
    <<: *code
    profiles: [cpu]

  code-gpu:
    <<: *code
    profiles: [gpu]
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: all, capabilities: [gpu]}

  webserver:
    <<: *geostyle
    command: [geostyle, serve, webserver, --host, 0.0.0.0, --port, "3000", --code, "code:4000"]
    ports:
      - 127.0.0.1:3000:3000 # the UI has no login
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:3000/server_info')"]
      interval: 30s
      start_period: 60s

  daemon:
    <<: *geostyle
    command: [geostyle, serve, daemon, --code, "code:4000"]
    healthcheck:
      test: [CMD, dagster-daemon, liveness-check]
      interval: 60s
      timeout: 30s
      start_period: 120s

volumes:
  postgres:
  models:
