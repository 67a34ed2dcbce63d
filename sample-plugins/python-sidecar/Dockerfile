# Python with Sluice's SDK. Build it from the root of the clone: see docs/isolation.md.
FROM python:3.12-slim
COPY plugin-sdk/python /sdk
RUN pip install --no-cache-dir /sdk
USER 65532:65532
