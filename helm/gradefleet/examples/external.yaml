# The servers, Docker and the tokens are all your own. No pod is privileged or claims a volume.
auth:
  existingSecret: grader-tokens

postgresql:
  mode: external
  existingSecret: grader-postgresql
  caSecret: grader-postgresql-ca

rabbitmq:
  enabled: false
  existingSecret: grader-rabbitmq

redis:
  enabled: false
  existingSecret: grader-redis

worker:
  docker:
    host: tcp://docker.example.org:2376
    tlsSecret: grader-docker
