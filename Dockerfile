FROM python:3.11-slim

# PyPI's PyTorch brings CUDA with it. For a smaller image without, pass PyTorch's CPU index.
ARG PIP_EXTRA_INDEX_URL=""
COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt "/source[cluster]" \
    && useradd --create-home dfi \
    && install -d -o dfi -m 700 /data /files

USER dfi
ENV DFI_DATA_DIR=/data HF_HOME=/data/hub
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["dfi"]
CMD ["serve", "--host", "0.0.0.0"]
