# The service, without the playground's page. docs/deployment.md says how to run it.

FROM rust:1-trixie AS build
WORKDIR /source
COPY . .
RUN cargo build --locked --release --package tokenweir-cli

FROM debian:trixie-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && install --directory --owner 65532 --group 65532 --mode 700 /var/lib/tokenweir
COPY --from=build /source/target/release/tokenweir /usr/local/bin/tokenweir
USER 65532:65532

# On this address the service does not start without TOKENWEIR_API_TOKEN.
ENV TOKENWEIR_LISTEN=0.0.0.0:8700
EXPOSE 8700

# A node in memory keeps its usage here.
ENV XDG_STATE_HOME=/var/lib
VOLUME /var/lib/tokenweir

ENTRYPOINT ["tokenweir"]
CMD ["serve", "--config", "/etc/tokenweir/policy.json"]
