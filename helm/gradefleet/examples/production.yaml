# A pool for each lane on nodes of their own, scaled by KEDA, behind an ingress and monitored.
image:
  repository: registry.example.org/gradefleet

settings:
  sandbox:
    images:
      python: registry.example.org/sandbox-python:1
      node: registry.example.org/sandbox-node:1
      java: registry.example.org/sandbox-java:1
      cpp: registry.example.org/sandbox-cpp:1
      c: registry.example.org/sandbox-cpp:1
    allowed_images: [registry.example.org/courses/*]
  assets:
    s3: {bucket: grader-assets, region: eu-west-1}
  telemetry:
    otlp_endpoint: http://collector.monitoring:4318
  webhooks:
    lms:
      url: https://lms.example.org/grades

assetStore:
  existingSecret: grader-bucket

postgresql:
  mode: bundled

# Redis holds only live work. A fleet that began without a database needs the defaults until its
# data has moved.
redis:
  appendfsync: everysec
  resources:
    requests: {memory: 256Mi}
    limits: {memory: 256Mi}

dispatcher:
  extraEnv:
    - name: GRADEFLEET_WEBHOOKS__LMS__SECRETS
      valueFrom:
        secretKeyRef: {name: lms-webhook, key: secrets}

worker:
  slots: 4
  nodeSelector: {workload: grading}
  tolerations:
    - {key: workload, value: grading, effect: NoSchedule}
  docker:
    pullSecret: sandbox-registry

workerPools:
  interactive:
    lanes: [interactive]
    keda: {minReplicas: 2, maxReplicas: 20}
  bulk:
    lanes: [bulk]
    keda: {minReplicas: 0, jobsPerSlot: 50}

autoscaling:
  keda:
    enabled: true

ingress:
  enabled: true
  host: grader.example.org
  tlsSecret: grader-tls

monitoring:
  serviceMonitor:
    enabled: true
  alerts:
    enabled: true
