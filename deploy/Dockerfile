# From the repository's root: docker build --file deploy/Dockerfile --tag schedwatch:0.1.0 .
FROM rust:1.95-slim-bookworm AS build
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates tzdata
WORKDIR /source
COPY Cargo.toml Cargo.lock README.md ./
COPY src src
RUN cargo build --release --locked

# The binary, the libraries that it links, certificates, time zones, and a /tmp for the demo. No shell.
RUN install -D target/release/schedwatch /image/schedwatch \
    && install -d -m 1777 /image/tmp \
    && ldd /image/schedwatch | grep -o '/[^ ]*' | xargs cp --parents --dereference --target-directory /image \
    && cp --parents --recursive /etc/ssl/certs/ca-certificates.crt /usr/share/zoneinfo /image

FROM scratch
COPY --from=build /image /
USER 65532:65532
EXPOSE 19750
ENTRYPOINT ["/schedwatch"]
CMD ["--help"]
