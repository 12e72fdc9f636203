FROM python:3.14-slim-trixie

# Spark's scripts need ps.
RUN apt-get update \
    && apt-get install -y --no-install-recommends "openjdk-25-jre-headless=25.*" "procps=2:4.*" \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /src
COPY requirements.txt ./
RUN pip install --no-cache-dir --no-deps -r requirements.txt
COPY . .
RUN pip install --no-cache-dir --no-deps . \
    && useradd --uid 1000 --create-home dinflow \
    && install -d -o dinflow -g dinflow /data /artifacts

USER 1000
WORKDIR /project
CMD ["dinflow", "--help"]
