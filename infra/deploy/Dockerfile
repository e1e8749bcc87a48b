# From the top of the checkout: docker build --file infra/deploy/Dockerfile --tag ciranda .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl libssl3 zlib1g \
    && rm -rf /var/lib/apt/lists/* \
    && install --directory --owner 10001 /data
COPY --from=build /source/target/release/ciranda /usr/local/bin/ciranda
USER 10001
ENV CIRANDA_DATA=/data CIRANDA_LISTEN=0.0.0.0:8080
EXPOSE 8080
HEALTHCHECK --interval=10s --start-period=30s CMD ["curl", "--fail", "--silent", "http://127.0.0.1:8080/readyz"]
ENTRYPOINT ["ciranda"]
CMD ["serve"]
