# docs/operations.md says how to run this image.

FROM rust:1.95-slim-bookworm AS build
RUN apt-get update && apt-get install --yes --no-install-recommends make
WORKDIR /src
COPY . .
RUN cargo install --locked --path crates/rollcall --root /out
# The licences of what is compiled in go with the binary.
RUN mkdir /out/licenses \
    && cp LICENSE /out/licenses/ \
    && for source in "$CARGO_HOME"/registry/src/*/* crates/console/assets/vendor/*; do \
        find "$source" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) \
            -exec install -D --mode 644 --target-directory "/out/licenses/${source##*/}" {} + || exit; \
    done

FROM debian:bookworm-slim
# The authorities are for calls over TLS, and curl is for the health check.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 rollcall \
    && useradd --uid 10001 --gid 10001 --home-dir /var/lib/rollcall --shell /usr/sbin/nologin rollcall \
    && install --directory --owner 10001 --group 10001 --mode 700 /var/lib/rollcall
COPY --from=build /out/bin/rollcall /usr/local/bin/
COPY --from=build /out/licenses /usr/share/doc/rollcall/

# Variables and not arguments, so that a flag after the image's name adds to them.
ENV ROLLCALL_BIND=0.0.0.0 ROLLCALL_DATA_DIR=/var/lib/rollcall
USER 10001:10001
WORKDIR /var/lib/rollcall
VOLUME /var/lib/rollcall
EXPOSE 8848 9848 4160 4161 4171 8600/tcp 8600/udp 7848
HEALTHCHECK --interval=10s --timeout=5s --start-period=5m \
    CMD ["curl", "--fail", "--silent", "--show-error", "--noproxy", "*", "http://127.0.0.1:4171/readyz"]
ENTRYPOINT ["rollcall"]
