# On a node that reaches no registry, this stands in for the chart's official images of Docker,
# RabbitMQ, Redis and PostgreSQL, and for the container that holds each pod's namespaces.
FROM gradefleet/servers:latest

RUN install-packages docker.io \
    && useradd --non-unique --uid 999 --no-create-home server \
    && printf '%s\n' '#!/bin/sh' 'rm -f /run/docker.pid /run/docker/containerd/containerd.pid' 'exec "$@"' \
        > /usr/local/bin/start \
    && chmod +x /usr/local/bin/start
ENV PATH=/usr/lib/rabbitmq/bin:$PATH
ENTRYPOINT ["start"]
CMD ["sleep", "infinity"]
