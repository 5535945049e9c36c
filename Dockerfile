FROM python:3.11-slim

# GPU=1 keeps PyTorch's CUDA build, and adds ONNX Runtime's for the recogniser.
ARG GPU=""
ARG PIP_EXTRA_INDEX_URL=""
ENV PIP_NO_CACHE_DIR=1
COPY . /source
RUN cd /source \
    && if [ -z "$GPU" ]; then sh scripts/install-cpu-torch.sh python; fi \
    && pip install --constraint constraints.txt ".[cluster${GPU:+,gpu}]" \
    && useradd --create-home dfi \
    && install -d -o dfi -m 700 /data /files

USER dfi
ENV DFI_DATA_DIR=/data HF_HOME=/data/hub
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["dfi"]
CMD ["serve", "--host", "0.0.0.0"]
