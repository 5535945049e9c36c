# docs/deployment.md says how to start this.
x-dfi: &dfi
  build: .  # with no `image`, each service builds its own tag, so that no two race for one
  restart: unless-stopped
  environment: &settings
    DFI_SECRET_KEY: ${DFI_SECRET_KEY:?Put 50 or more random characters in .env}
    DFI_DATABASE_URL: postgres://dfi@database/dfi
    PGPASSWORD: ${POSTGRES_PASSWORD:?Put a password in .env}  # apart, so that any character will do
    DFI_BROKER_URL: redis://broker/0
    DFI_STORAGE: /files
    DFI_URL: ${DFI_URL:-}
    DFI_TRUSTED_PROXIES: ${DFI_TRUSTED_PROXIES:-}
  volumes:
    - files:/files
    - data:/data
  depends_on:
    database: {condition: service_healthy}
    broker: {condition: service_started}

services:
  web:
    <<: *dfi
    command: serve --host 0.0.0.0 --no-workers
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://localhost:8000/healthz')"]
      start_period: 30s

  workers:
    <<: *dfi
    profiles: [cpu]
    command: worker

  gpu-workers:
    <<: *dfi
    profiles: [gpu]
    build:
      context: .
      args: {GPU: "1"}
    command: worker
    shm_size: 2gb  # training batches pass between processes through it
    environment:
      <<: *settings
      DFI_DEVICE: cuda
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}

  database:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: dfi
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, dfi]
      interval: 5s

  broker:
    image: redis:7
    restart: unless-stopped

volumes:
  data:
  database:
  files:
