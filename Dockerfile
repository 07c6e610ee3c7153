FROM python:3.13-slim

COPY pyproject.toml README.md LICENSE /opt/tieout/source/
COPY src /opt/tieout/source/src
RUN python -m venv /opt/tieout/venv \
 && /opt/tieout/venv/bin/pip install --no-cache-dir "/opt/tieout/source[mysql,snowflake,bigquery,clickhouse,spark,trino,delta,iceberg]"
RUN useradd --create-home --uid 10001 tieout

ENV PATH=/opt/tieout/venv/bin:$PATH
USER 10001
WORKDIR /home/tieout
ENTRYPOINT ["tieout"]
CMD ["--help"]
