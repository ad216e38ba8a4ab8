# Debian's servers in place of the official images, for machines that reach no registry.
# `gradefleet images build --servers` makes the image.

services:
  rabbitmq:
    image: gradefleet/servers:latest
    command: [rabbitmq-server]
    environment:
      HOME: /var/lib/rabbitmq
      PATH: /usr/lib/rabbitmq/bin:/usr/bin:/bin

  redis:
    image: gradefleet/servers:latest
    # This image has no /data for the volume to take its owner from.
    user: root

  postgres:
    image: gradefleet/servers:latest
