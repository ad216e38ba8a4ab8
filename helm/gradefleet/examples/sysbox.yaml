# The Docker sidecar without privilege, on nodes that have Sysbox.
worker:
  runtimeClassName: sysbox-runc
  # Under CRI-O, give this annotation instead: io.kubernetes.cri-o.userns-mode: auto:size=65536
  hostUsers: false
