# The Dagster instance of every home. GeoStyle copies this file to <home>/dagster/ when it starts.

# PostgreSQL if GEOSTYLE_POSTGRES_URL is set, and otherwise SQLite files in `base_dir`.
storage:
  custom:
    module: geostyle_dag.storage
    class: EnvironmentStorage
    config:
      base_dir: {env: DAGSTER_HOME}

telemetry:
  enabled: false

nux:
  enabled: false

# Runs that may load a model share the pool `accelerator`, and take turns.
concurrency:
  pools:
    granularity: run
    default_limit: 1

run_monitoring:
  enabled: true
  start_timeout_seconds: 600
  free_slots_after_run_end_seconds: 60

freshness:
  enabled: true

sensors:
  use_threads: true
  num_workers: 2
