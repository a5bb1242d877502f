# Build from 6-appsource: docker build --file images/montecarlo/Dockerfile .
# checkov:skip=CKV_DOCKER_2:A job runs to its end, and Kubernetes ignores HEALTHCHECK.
FROM python:3.12.12-slim-bookworm

COPY images/montecarlo/requirements.txt /opt/batchyard/
RUN pip install --no-cache-dir --no-deps --only-binary :all: --requirement /opt/batchyard/requirements.txt \
 && useradd --create-home --uid 10001 job
COPY batchyard_jobs /opt/batchyard/batchyard_jobs

# Numba compiles for the node's own processor, and needs somewhere to keep the result.
ENV PYTHONPATH=/opt/batchyard NUMBA_CACHE_DIR=/tmp/numba
USER 10001
WORKDIR /home/job
CMD ["python", "-m", "batchyard_jobs.montecarlo", "--help"]
