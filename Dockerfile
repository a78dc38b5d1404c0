# Serves the run at /runs/current on a CPU. docs/deployment.md shows how to use it.
# It starts only if it is given TVDIFF_TOKEN, since it listens beyond the container.
FROM python:3.12-slim

ENV PIP_NO_CACHE_DIR=1 PIP_ROOT_USER_ACTION=ignore PYTHONUNBUFFERED=1

# PyPI's build would bring several gigabytes of CUDA libraries.
RUN pip install torch --index-url https://download.pytorch.org/whl/cpu

COPY . /source
RUN pip install "/source[serve]" && useradd --create-home tvdiff

USER tvdiff
WORKDIR /runs
EXPOSE 8000
HEALTHCHECK --start-period=2m \
    CMD ["python", "-c", "from urllib.request import urlopen; urlopen('http://127.0.0.1:8000/health')"]
ENTRYPOINT ["tvdiff-pyg"]
CMD ["serve", "/runs/current", "--host", "0.0.0.0", "--port", "8000"]
