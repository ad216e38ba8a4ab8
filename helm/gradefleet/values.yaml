# The name of every object starts with this. The default is the release's name and "-gradefleet".
fullnameOverride: ""

image:
  # A chart that `make publish` has packed names its registry here. In the source this is the name
  # that `make image` builds, which is found only on nodes that it was loaded into.
  repository: gradefleet
  # The default is the chart's appVersion. A tag may end in a digest: 0.2.0@sha256:...
  tag: ""
  pullPolicy: IfNotPresent
# Where the sandbox images are that a packed chart pins by digest. Change it for a mirror. If it is
# empty, workers build their images.
sandboxRegistry: ""
# Secrets with which nodes pull the chart's images, and workers those of sandboxes: [{name: registry}]
imagePullSecrets: []

# An HTTP proxy for dispatchers, workers and their sidecars. A container that has a proxy's variable
# in its extraEnv takes none from here.
proxy:
  # Such as http://proxy.example.org:3128
  url: ""
  # Further hosts and domains to reach directly, beside loopback, .svc and .cluster.local.
  except: []

# Where dispatchers and workers listen. In a cluster with IPv6, make it "[::]".
listenAddress: 0.0.0.0

# Any setting from docs/operator/settings.md may go here, nested as in the TOML file. They apply to
# dispatchers and workers alike, and a change replaces their pods. Settings that other values decide
# are refused here, and so are unknown ones and secrets. Give a secret as a variable, in extraEnv
# or extraEnvFrom.
settings:
  log:
    format: json

auth:
  # A Secret with the key staff-tokens, and submit-tokens and signing-secrets if wanted, each
  # separated by commas. Without it, one of each kind is generated.
  existingSecret: ""

# Where dispatchers put the data that instructors push, and workers read assets. Give one of the
# two. Without a store, an assignment must fit in a request of 15 MiB.
assetStore:
  # For the bucket in settings.assets.s3, a Secret with the keys access-key-id and
  # secret-access-key. A cloud role needs none.
  existingSecret: ""
  # A ReadWriteMany volume claim, in place of a bucket. Dispatchers must be able to write to it,
  # which may take dispatcher.podSecurityContext.fsGroup.
  existingClaim: ""

# The account of dispatchers and workers. It needs no rights, and its token is not mounted.
serviceAccount:
  create: true
  # The default is the full name if the chart creates the account, and otherwise the namespace's
  # default account.
  name: ""
  # An annotation can name the cloud role with which they reach the bucket of assets.
  annotations: {}

dispatcher:
  replicas: 2
  # How many a node drain may take at once, as a number or a percentage. null makes no budget.
  maxUnavailable: 1
  # The Deployment's strategy, such as {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}.
  strategy: {}
  # How long a stopping dispatcher may take to finish its requests.
  terminationGracePeriodSeconds: 120
  service:
    type: ClusterIP
    port: 80
    annotations: {}
  # The default request of memory is twice settings.http.memory_mb.
  resources:
    requests: {cpu: 100m}
    limits: {memory: 1Gi}
  # The values from here to the end of this section go into the pod or its container as they are.
  # The other sections take them too.
  securityContext: &unprivileged
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true
    capabilities: {drop: [ALL]}
    seccompProfile: {type: RuntimeDefault}
  podSecurityContext: {}
  podLabels: {}
  podAnnotations: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}
  # By default, dispatchers prefer different nodes.
  topologySpreadConstraints: []
  extraEnv: []
  extraEnvFrom: []
  extraVolumes: []
  extraVolumeMounts: []

worker:
  # This is ignored when KEDA scales the workers.
  replicas: 1
  # Submissions that each pod grades at once.
  slots: 2
  lanes: [interactive, bulk]
  # How many workers a node drain may take at once. null makes no budget.
  maxUnavailable: 25%
  # The Deployment's strategy. On full nodes, a rollout needs maxUnavailable above 0.
  strategy: {}
  # How long a stopping worker may take to finish its jobs. It must be a minute more than
  # settings.limits.submission_s, more than settings.limits.job_s, and less than
  # rabbitmq.consumerTimeoutSeconds.
  terminationGracePeriodSeconds: 1200
  # A runtime in which Docker runs without privilege, such as sysbox-runc.
  runtimeClassName: ""
  # false gives the pod a user namespace, which Sysbox needs under containerd.
  hostUsers: true
  docker:
    # Where the chart runs Docker. The values under `sidecar` apply to it in either place.
    #   node     One on each node, which keeps its images, so that a new pod grades within seconds.
    #   sidecar  One in each pod, which fetches its images anew.
    #   auto     node for a new `helm install` with no host, runtimeClassName or user namespace,
    #            and otherwise what the fleet has had. `helm template` takes sidecar.
    placement: auto
    # The folder in which a node keeps its Docker's images and socket.
    nodeFolder: /var/lib/gradefleet
    # A Docker of your own, in place of the chart's: tcp://HOST:2376
    host: ""
    # The Secret with which to reach that host. Its keys are ca.crt, tls.crt and tls.key.
    tlsSecret: ""
    # A kubernetes.io/dockerconfigjson Secret, with which the worker pulls the images of languages
    # and of assignments. It comes before imagePullSecrets.
    pullSecret: ""
    sidecar:
      image: docker:29-dind
      # true, false, or auto: privileged unless there is a runtimeClassName.
      privileged: auto
      # What a pod requests for each slot. With auto, that is settings.sandbox.cpus, and 320 MiB
      # more than settings.limits.max_memory_mb if you set it, or else than a program's usual 512.
      requestsPerSlot:
        milliCpu: auto
        memoryMi: auto
      # These are merged over the requests for the slots. A limit may not bind the sandboxes: see
      # docs/operator/kubernetes.md.
      resources:
        requests: {ephemeral-storage: 4Gi}
      # The most that images may take of the node's disk. Assignments' images get half of it,
      # unless settings.sandbox.image_cache_mb is given.
      storageLimit: 20Gi
      # More arguments and variables for dockerd, such as --registry-mirror=URL.
      extraArgs: []
      extraEnv: []
      # The sidecar can mount the worker's extraVolumes, such as a registry's certificate authority
      # at /etc/docker/certs.d.
      extraVolumeMounts: []
  # These resources are for the worker's own container, which runs no student's program.
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 2Gi}
  securityContext: *unprivileged
  # Do not set an fsGroup, because it would also be applied to the files of the sidecar's images.
  podSecurityContext: {}
  podAnnotations:
    # The pod's volumes hold nothing that matters, so they need not keep a node alive.
    cluster-autoscaler.kubernetes.io/safe-to-evict: "true"

# Each entry makes a Deployment, in place of the one above. An entry is merged over `worker`, and
# its `keda` over `autoscaling.keda`. Each lane needs a pool. See examples/production.yaml.
workerPools: {}

autoscaling:
  keda:
    # Scales workers by the jobs that wait or run in their lanes. It needs KEDA 2.
    enabled: false
    # With 0, the first submission waits for a pod to start.
    minReplicas: 1
    maxReplicas: 10
    # Jobs for each slot before a pod is added. 1 aims for no waiting at all.
    jobsPerSlot: 2
    # How many seconds pass between checks of the queue while there is no worker.
    pollingInterval: 10
    # Seconds without a job before the last worker goes, if minReplicas is 0.
    cooldownPeriod: 600
    # How many workers run while KEDA cannot read the queue, such as {failureThreshold: 3, replicas: 4}.
    fallback: {}
    # The HorizontalPodAutoscaler's behavior.
    behavior:
      scaleDown:
        stabilizationWindowSeconds: 600

rabbitmq:
  # Runs a single node. false uses a server of your own.
  enabled: true
  # For a server of your own, a Secret with the key url (amqp:// or amqps://).
  # For the chart's, one with username and password, in letters, digits and "-._~". Without it they
  # are generated. With the key keda-password, it also has a user keda, who can only watch.
  # With KEDA, either also needs management-url: http[s]://USER:PASSWORD@FULL_HOST_NAME:PORT[/VHOST]
  existingSecret: ""
  # How long a job may stay unacknowledged. For a server of your own, state its consumer_timeout.
  consumerTimeoutSeconds: 1800
  image: rabbitmq:4.2
  # More lines for rabbitmq.conf.
  extraConfig: ""
  # An upgrade can change neither the size nor the class, because Kubernetes refuses that.
  storage:
    size: 8Gi
    # The default is the cluster's default storage class.
    className: ""
  resources:
    requests: {cpu: 250m, memory: 1Gi}
    limits: {memory: 1Gi}
  securityContext: &server
    <<: *unprivileged
    runAsUser: 999
    runAsGroup: 999
  podSecurityContext: &server-pod
    fsGroup: 999
    fsGroupChangePolicy: OnRootMismatch

postgresql:
  # Where the fleet keeps its data. docs/operator/kubernetes.md says how to change this later.
  #   bundled   A single PostgreSQL that the chart runs.
  #   external  A PostgreSQL of your own, 15 or later.
  #   none      Redis.
  #   auto      bundled for a new `helm install` with the chart's Redis, and otherwise what the
  #             fleet has had so far. `helm template` cannot see that, and takes none.
  mode: auto
  # For a server of your own, its address: postgres://USER:PASSWORD@HOST:5432/DATABASE
  # The chart puts it in a Secret.
  url: ""
  # For a server of your own, a Secret with the key url, in place of the value above.
  # For the chart's, one with password, in letters, digits and "-._~". Without it one is generated.
  existingSecret: ""
  # For a server of your own, a Secret with the key ca.crt. Dispatchers then insist on TLS and
  # check the server's certificate and name, unless the address has an sslmode of its own.
  caSecret: ""
  # Another major version cannot open the volume. To change it, back up and restore.
  image: postgres:18
  # More arguments for the server, such as --max_connections=200.
  extraArgs: []
  # This volume holds every submission and result. An upgrade can change neither its size nor its
  # class.
  storage:
    size: 20Gi
    # The default is redis.storage.className.
    className: ""
  resources:
    requests: {cpu: 250m, memory: 1Gi}
    limits: {memory: 1Gi}
  securityContext: *server
  podSecurityContext: *server-pod

redis:
  # Runs a single node. false uses a server of your own.
  enabled: true
  # For a server of your own, a Secret with the key url (redis:// or rediss://).
  # For the chart's, one with password, in letters, digits and "-._~". Without it one is generated.
  existingSecret: ""
  image: redis:8.6
  # always, or everysec, which is faster and is enough once PostgreSQL has the data.
  appendfsync: always
  # maxmemory, as a share of the memory limit. The rest is for results, which are written even
  # beyond it, and for rewriting the log.
  maxmemoryPercent: 50
  # Without a database, this volume holds every submission and result. An upgrade can change
  # neither its size nor its class.
  storage:
    size: 8Gi
    className: ""
  # Once PostgreSQL has the data, 256Mi is enough.
  resources:
    requests: {cpu: 100m, memory: 2Gi}
    limits: {memory: 2Gi}
  securityContext: *server
  podSecurityContext: *server-pod

ingress:
  enabled: false
  className: ""
  host: ""
  # The Secret with the host's certificate. Without it, tokens travel in the clear.
  tlsSecret: ""
  # The controller must take bodies of 64 MiB, or of settings.assets.max_mb if there is an asset
  # store, and must not buffer event streams. examples/production.yaml says so to ingress-nginx.
  annotations: {}

networkPolicy:
  # Blocks all traffic except within the fleet, to DNS, and what the values below allow.
  enabled: true
  # Who may call the API: `anyone`, or a list of NetworkPolicy peers like those below. An empty
  # list admits nobody.
  apiFrom: anyone
  # Who may read metrics.
  metricsFrom:
    - namespaceSelector: {}
  # Who may reach RabbitMQ's management port when KEDA is on.
  kedaFrom:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: keda}
  # Who else may reach RabbitMQ and Redis, such as a service that publishes requests.
  serversFrom: []
  # Who may reach the chart's PostgreSQL beside the dispatchers, such as a job that backs it up or
  # runs gradefleet's commands.
  databaseFrom: []
  # The peers that dispatchers and workers may call. Clouds' metadata services are left out.
  egressTo:
    - namespaceSelector: {}
    - ipBlock: {cidr: 0.0.0.0/0, except: [169.254.0.0/16]}
    - ipBlock: {cidr: "::/0", except: ["fe80::/10", "fd00:ec2::/32", "fd20:ce::/32"]}
  # The TCP ports on which they may call those peers. The chart adds the ports that are written in
  # settings, worker.docker, postgresql.url and proxy variables, and the usual ones of servers of
  # your own. It cannot see ports that are in Secrets, nor the targetPort of a Service in the
  # cluster, which is the one that counts.
  egressPorts: [80, 443]
  # More egress rules for them, such as one to the metadata service that hands out a cloud role.
  extraEgress: []

# Both need the Prometheus operator. `labels` are those by which your Prometheus selects objects.
monitoring:
  serviceMonitor:
    enabled: false
    labels: {}
    interval: 30s
  alerts:
    # The alerts need the ServiceMonitor.
    enabled: false
    labels: {}
    # The longest that a submission should wait in each lane.
    maxWaitSeconds:
      interactive: 300
      bulk: 21600
    # Names of alerts to leave out.
    disabled: []
