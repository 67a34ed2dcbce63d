# The controller's image. docs/tested-against.md says how the tests build and run it.

FROM golang:1.26-bookworm AS build
WORKDIR /src
ENV SLUICE_CACHE=/opt/sluice
COPY scripts/setup scripts/common.sh scripts/
RUN scripts/setup build
COPY test/sandbox/sluice_sandbox test/sandbox/sluice_sandbox/
RUN scripts/setup tools
COPY . .
RUN --mount=type=cache,target=/var/cache/go \
    export GOCACHE=/var/cache/go/build GOMODCACHE=/var/cache/go/modules \
    && cmake -S . -B build -G Ninja -DBUILD_TESTING=OFF && cmake --build build --target package

FROM debian:bookworm-slim
RUN --mount=from=build,source=/src/build,target=/build \
    apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        /build/sluice_*.deb jq openssh-client tini \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/sluice/bin/helm /opt/sluice/bin/kustomize /usr/local/bin/
# ssh refuses to run as a user who is not in /etc/passwd.
RUN groupadd --gid 65532 sluice \
    && useradd --uid 65532 --gid 65532 --create-home --shell /usr/sbin/nologin sluice
USER 65532:65532
EXPOSE 8090
# tini reaps what a killed git or plugin leaves behind.
ENTRYPOINT ["tini", "--", "sluice"]
CMD ["controller", "--listen=:8090"]
