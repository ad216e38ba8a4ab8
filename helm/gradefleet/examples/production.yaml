# A pool for each lane on nodes of their own, scaled by KEDA, behind an ingress and monitored.
# It is meant for a chart that `make publish` has packed, which names its own images.
settings:
  sandbox:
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
    placement: node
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
  className: nginx
  annotations:
    # Without these, it refuses bodies above 1 MB, and holds back event streams.
    nginx.ingress.kubernetes.io/proxy-body-size: 2048m
    nginx.ingress.kubernetes.io/proxy-request-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-buffering: "off"

monitoring:
  serviceMonitor:
    enabled: true
  alerts:
    enabled: true
