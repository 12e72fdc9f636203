# docs/scaling.md says how to start this.
name: dinflow

x-environment: &environment
  DINFLOW__HOME: /data
  DINFLOW__DATABASES__AIRFLOW: postgresql://dinflow@postgres/airflow
  DINFLOW__DATABASES__MLFLOW: postgresql://dinflow@postgres/mlflow
  DINFLOW__SPARK__MASTER: spark://spark-master:7077
  DINFLOW__SPARK__CONNECTION: spark_default
  DINFLOW_MLFLOW_URL: http://127.0.0.1:5000
  MLFLOW_TRACKING_URI: http://mlflow:5000
  PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in docker/.env}

x-dinflow: &dinflow
  image: dinflow:0.2.0
  build: {context: .., dockerfile: docker/Dockerfile}
  init: true
  restart: unless-stopped
  volumes:
    - ${DINFLOW_PROJECT:?Set DINFLOW_PROJECT in docker/.env to the folder that holds dinflow.yaml}:/project:ro
    - data:/data

x-health: &health
  interval: 15s
  timeout: 10s
  retries: 5
  start_period: 5m

services:
  postgres:
    # A later major version does not open the volume that this one wrote.
    image: postgres:15-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: dinflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - ./databases.sql:/docker-entrypoint-initdb.d/databases.sql:ro
      - postgres:/var/lib/postgresql/data
    healthcheck:
      <<: *health
      test: [CMD, pg_isready, --host, 127.0.0.1]

  mlflow:
    <<: *dinflow
    command: [mlflow, server, --host, 0.0.0.0, --workers, "1", --artifacts-destination, /artifacts]
    environment:
      MLFLOW_BACKEND_STORE_URI: postgresql://dinflow@postgres/mlflow
      MLFLOW_DISABLE_TELEMETRY: "true"
      MLFLOW_MODEL_CATALOG_URI: ""
      MLFLOW_SERVER_ALLOWED_HOSTS: mlflow:5000,127.0.0.1:*,localhost:*
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
      PGPASSWORD: ${POSTGRES_PASSWORD}
    volumes: [artifacts:/artifacts]
    ports: ["127.0.0.1:5000:5000"]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:5000/health')"]

  spark-master:
    <<: *dinflow
    command: [spark-class, org.apache.spark.deploy.master.Master, --host, spark-master, --webui-port, "8090"]
    environment:
      # That port would run anyone's code, and dinflow does not use it.
      SPARK_MASTER_OPTS: -Dspark.master.rest.enabled=false
    volumes: []
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import socket; socket.create_connection(('spark-master', 7077))"]

  spark-worker:
    <<: *dinflow
    command: [spark-class, org.apache.spark.deploy.worker.Worker, --webui-port, "8091", "spark://spark-master:7077"]
    environment:
      SPARK_WORKER_DIR: /data/spark
      SPARK_WORKER_OPTS: -Dspark.worker.cleanup.enabled=true -Dspark.worker.cleanup.appDataTtl=86400
    depends_on:
      spark-master: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8091/json/')"]

  airflow:
    <<: *dinflow
    command: [dinflow, up, --airflow-host, 0.0.0.0]
    stop_grace_period: 45s
    environment:
      <<: *environment
      AIRFLOW_CONN_SPARK_DEFAULT: '{"conn_type": "spark", "host": "spark://spark-master", "port": 7077}'
    ports: ["127.0.0.1:8080:8080"]
    depends_on:
      mlflow: {condition: service_healthy}
      spark-worker: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/api/v2/monitor/health')"]

  service:
    <<: *dinflow
    # It stops while there is no lake, and is started again.
    command: [dinflow, serve, --host, 0.0.0.0]
    environment:
      <<: *environment
      DINFLOW_TOKEN: ${DINFLOW_TOKEN:?Set DINFLOW_TOKEN in docker/.env}
    ports: ["127.0.0.1:8000:8000"]
    depends_on:
      mlflow: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health')"]

volumes:
  artifacts:
  data:
  postgres:
