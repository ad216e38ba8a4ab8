FROM gradefleet/sandbox-base:latest

# Debian keeps these two up to date, whereas its `rustc` predates the current edition.
RUN install-packages rustc-web cargo-web

ENV CARGO_NET_OFFLINE=true
