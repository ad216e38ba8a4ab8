# RabbitMQ and Redis for `make test`, `make bench` and `make fleet`.
FROM gradefleet/sandbox-base:latest

RUN install-packages openssl rabbitmq-server redis-server
