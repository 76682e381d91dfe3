# From the repository's root: docker build --file deploy/Dockerfile --tag experiment-archiver:0.3.0 .
ARG BASE=python:3.11-slim
FROM $BASE AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY archiver archiver
COPY api api
COPY migrations migrations
RUN python -m venv --without-pip /opt/archiver \
    && pip --python /opt/archiver/bin/python install --no-cache-dir --constraint constraints.txt .

FROM $BASE
COPY --from=build /opt/archiver /opt/archiver
RUN useradd --uid 10001 --no-create-home archiver && install --directory --owner 10001 --group 0 --mode 775 /data
ENV PATH=/opt/archiver/bin:$PATH ARCHIVER_DATA_DIR=/data/archiver ARCHIVER_HOST=0.0.0.0
USER 10001
EXPOSE 8470
ENTRYPOINT ["archiver"]
CMD ["serve"]
