# docker build -f deploy/Dockerfile --target cpu -t dialcoref .    (or --target cuda)

FROM python:3.11-slim-bookworm AS base
# The shipped models to prepare, and a precision other than the device's default.
ARG MODELS
ARG PRECISION
ENV PATH=/opt/dialcoref/venv/bin:$PATH \
    DIALCOREF_CACHE_DIR=/opt/dialcoref/models \
    PYTHONDONTWRITEBYTECODE=1 \
    PYTHONUNBUFFERED=1

FROM base AS source
WORKDIR /src
COPY pyproject.toml README.md LICENSE ./
COPY packages packages
COPY ua_format ua_format
COPY model model
COPY service service
COPY deploy/install.sh deploy/install.sh

FROM source AS build-cpu
RUN sh deploy/install.sh /opt/dialcoref cpu

# CUDA and cuDNN come as wheels, so the host needs only the driver and the container toolkit.
FROM source AS build-cuda
RUN sh deploy/install.sh /opt/dialcoref cuda

FROM base AS runtime
RUN useradd --uid 10001 --no-create-home dialcoref
USER 10001
ENV DIALCOREF_HOST=0.0.0.0 \
    DIALCOREF_HTTP_PORT=8000 \
    DIALCOREF_PRECISION=$PRECISION \
    HF_HUB_OFFLINE=1
EXPOSE 8000
COPY deploy/healthcheck.py /opt/dialcoref/healthcheck.py
HEALTHCHECK --interval=15s --timeout=5s --start-period=60s \
    CMD ["python", "/opt/dialcoref/healthcheck.py"]
ENTRYPOINT ["dialcoref"]
CMD ["serve"]

FROM runtime AS cuda
COPY --from=build-cuda /opt/dialcoref /opt/dialcoref
ENV DIALCOREF_DEVICE=cuda \
    NVIDIA_VISIBLE_DEVICES=all \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility

# Last, so that it is the default target.
FROM runtime AS cpu
COPY --from=build-cpu /opt/dialcoref /opt/dialcoref
ENV DIALCOREF_DEVICE=cpu
