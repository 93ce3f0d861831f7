# From the repository's root: docker build --file hosts/kubernetes/Dockerfile --tag envsieve-webhook .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --locked --release --package envsieve-kubernetes

FROM debian:bookworm-slim
COPY --from=build /source/target/release/envsieve-webhook /usr/local/bin/
USER 65532:65532
EXPOSE 8443
ENTRYPOINT ["envsieve-webhook"]
