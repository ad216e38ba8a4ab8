apiVersion: v2
name: gradefleet
description: A distributed autograder, with workers that scale with its queue
type: application
version: 0.2.0
appVersion: 0.2.0
# The chart needs this version for native sidecars, and for the sleep before a dispatcher stops.
kubeVersion: ">=1.30.0-0"
keywords: [autograder, education, keda]
