FROM gradefleet/debian:bookworm

# A container without Docker's networking starts faster but has an empty /etc/hosts. This name
# service module resolves localhost regardless, and the label tells workers that it is here.
LABEL gradefleet.resolves-localhost=true
RUN printf '%s\n' '#!/bin/sh' 'set -e' 'export DEBIAN_FRONTEND=noninteractive' 'apt-get update -qq' \
        'apt-get install -qq -y --no-install-recommends -o Dpkg::Options::=--force-unsafe-io "$@"' \
        'rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb /var/cache/apt/*.bin' \
        > /usr/local/sbin/install-packages \
    && chmod +x /usr/local/sbin/install-packages \
    && install-packages libnss-myhostname make \
    && sed -i 's/^hosts:.*/hosts: files myhostname dns/' /etc/nsswitch.conf
