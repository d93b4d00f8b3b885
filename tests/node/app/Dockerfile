# The scenarios' app, for a cluster that pulls images. Tag it 1.0.0 to 1.0.3: see docs/testing.md.
FROM docker.io/library/python:3.12-slim
ARG VERSION
ENV APP_VERSION=$VERSION
COPY requirements.txt *.py /app/
RUN pip install --no-cache-dir --requirement /app/requirements.txt
CMD ["python3", "/app/server.py"]
