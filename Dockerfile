# Both must have the same C library. A game with modes of its own builds its own binary in the same way.
ARG BUILD_IMAGE=rust:1.95-bookworm
ARG RUNTIME_IMAGE=debian:bookworm-slim

# The manifests, with every source file emptied. It changes only with the dependencies, so their build stays cached.
# The stub's braces are apart, or `find` would put a file's name there.
FROM ${BUILD_IMAGE} AS skeleton
WORKDIR /source
COPY . .
RUN find . -type f ! -name 'Cargo.*' ! -name '*.rs' -delete \
 && find . -name '*.rs' ! -name lib.rs ! -name main.rs ! -name build.rs -delete \
 && find . -name '*.rs' -exec sh -c 'echo "fn main() { }" > "$1"' _ {} \; \
 && find . -type d -empty -delete

FROM ${BUILD_IMAGE} AS build
WORKDIR /source
COPY --from=skeleton /source .
RUN cargo build --release --locked -p throng
COPY . .
RUN find crates loadtest services -name '*.rs' -exec touch {} + \
 && cargo build --release --locked -p throng \
 && mkdir -p /out/secrets \
 && cp target/release/throng /etc/ssl/certs/ca-certificates.crt /out \
 && strip /out/throng

FROM ${RUNTIME_IMAGE}
COPY --from=build /out/throng /usr/local/bin/
COPY --from=build /out/ca-certificates.crt /etc/ssl/certs/
# A new volume takes its owner from the folder that it covers.
COPY --from=build --chown=65532:65532 /out/secrets /secrets
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/throng"]
CMD ["--help"]
