# RabbitMQ and Redis for `make test`, `make bench` and `make fleet`, and the clients that
# the upstream example needs.
FROM gradefleet/sandbox-base:latest

RUN install-packages openssl python3-pika python3-redis rabbitmq-server redis-server
