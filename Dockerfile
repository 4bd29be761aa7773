# docs/service.md says how to build and run this image.
FROM python:3.11-slim

# LightGBM needs the system's OpenMP library.
RUN apt-get update \
    && apt-get install -y --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && pip install --no-cache-dir uv

WORKDIR /opt/doorstep
COPY pyproject.toml uv.lock README.md LICENSE ./
COPY src src
RUN uv sync --locked --no-dev --no-editable --no-cache --compile-bytecode --extra serve --extra sql
ENV PATH=/opt/doorstep/.venv/bin:$PATH

RUN useradd --create-home --uid 1000 doorstep && install -d -o doorstep /data
USER doorstep
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=60s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
ENTRYPOINT ["doorstep"]
CMD ["serve", "eta.doorstep", "--host", "0.0.0.0"]
