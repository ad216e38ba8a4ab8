# From the checkout's root: docker build --file deploy/Dockerfile --tag gradefleet .
ARG BUILDER=rust:1.95-bookworm

FROM $BUILDER AS build
LABEL gradefleet.stage=build
WORKDIR /source
COPY . .
# Without a registry, deploy/scripts/build-image sends `rootfs` in place of the source.
# A new volume takes its mode from the folder that it covers, so the folders for volumes are made too.
RUN if [ ! -d rootfs ]; then \
        cargo build --locked --release --package gradefleet \
        && deploy/scripts/lay-out-rootfs target/release/gradefleet rootfs; \
    fi \
    && install -D -m 644 /etc/ssl/certs/ca-certificates.crt rootfs/etc/ssl/certs/ca-certificates.crt \
    && install -d -m 1777 rootfs/tmp rootfs/var/cache/gradefleet rootfs/var/lib/gradefleet/assets

FROM scratch
LABEL org.opencontainers.image.title=gradefleet \
    org.opencontainers.image.description="A distributed autograder"
COPY --from=build /source/rootfs /
ENV PATH=/usr/local/bin
USER 65532:65532
ENTRYPOINT ["gradefleet"]
CMD ["--help"]
