# Build from 6-appsource: docker build --file images/training/Dockerfile .
# checkov:skip=CKV_DOCKER_2:A job runs to its end, and Kubernetes ignores HEALTHCHECK.
FROM python:3.12.12-slim-bookworm

# CUDA and cuDNN come as NVIDIA's wheels, at the versions that this TensorFlow was built for.
COPY images/training/requirements.txt /opt/batchyard/
RUN pip install --no-cache-dir --no-deps --only-binary :all: --requirement /opt/batchyard/requirements.txt \
 && find /usr/local/lib/python3.12/site-packages/nvidia -type d -name lib >/etc/ld.so.conf.d/cuda.conf \
 && ldconfig \
 && useradd --create-home --uid 10001 job
COPY batchyard_jobs /opt/batchyard/batchyard_jobs

# GKE mounts the node's driver under /usr/local/nvidia.
ENV PYTHONPATH=/opt/batchyard \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64 \
    PATH=/usr/local/nvidia/bin:$PATH \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 10001
WORKDIR /home/job
CMD ["python", "-m", "batchyard_jobs.training", "--help"]
