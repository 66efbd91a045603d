# The upload page and the HTTP API; see docs/server.md.
FROM python:3.14-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/facetell && /opt/facetell/bin/pip install --no-cache-dir ".[serve]"

FROM python:3.14-slim
RUN useradd --uid 10001 --create-home facetell
COPY --from=build /opt/facetell /opt/facetell
ENV PATH=/opt/facetell/bin:$PATH
USER 10001
WORKDIR /home/facetell
EXPOSE 8000
HEALTHCHECK CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz')"]
# Listening beyond loopback requires FACETELL_TOKEN, so the container exits without one.
ENTRYPOINT ["facetell", "serve", "--host", "0.0.0.0"]
