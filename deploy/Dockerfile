# docker build -f deploy/Dockerfile --target cpu -t dialcoref .    (or --target cuda)

# Any image with Python 3.11 or later, its `venv` module and `useradd`.
ARG BASE=python:3.11-slim-bookworm

FROM $BASE AS base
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

# Each stage names the arguments that it uses, since older builders do not pass them down.
FROM source AS build-cpu
ARG MODELS
ARG PRECISION
ARG NO_REWRITER
RUN sh deploy/install.sh /opt/dialcoref cpu

# CUDA and cuDNN come as wheels, so the host needs only the driver and the container toolkit.
FROM source AS build-cuda
ARG MODELS
ARG PRECISION
ARG NO_REWRITER
RUN sh deploy/install.sh /opt/dialcoref cuda

FROM base AS runtime
ARG PRECISION
ARG NO_REWRITER
RUN useradd --uid 10001 --no-create-home dialcoref
USER 10001
ENV DIALCOREF_HOST=0.0.0.0 \
    DIALCOREF_HTTP_PORT=8000 \
    DIALCOREF_PRECISION=$PRECISION \
    DIALCOREF_NO_REWRITER=$NO_REWRITER \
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
