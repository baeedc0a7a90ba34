# docs/fleet.md explains these values.

image:
  repository: "" # where you have pushed the image of infra/docker
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Each entry has a name, and any key of defaults. Maps are merged, and a list replaces the default list.
pipelines: []

defaults:
  # binrelay's own settings, without secrets.
  config: {}
  # Settings that come from Secrets, such as mysql.password: {name: mysql, key: password}
  secrets: {}
  # By section of the settings, a Secret to mount at /etc/secrets/SECTION, such as kafka: kafka-tls
  files: {}
  relay:
    replicas: 2 # one leads, one stands by
    resources:
      requests: {cpu: 20m, memory: 128Mi}
      limits: {memory: 1Gi}
  functions:
    enabled: false # the handlers run in the relay
    resources:
      requests: {cpu: 10m, memory: 128Mi}
      limits: {memory: 1Gi}
  audit:
    enabled: true # false leaves the audit to the relay, on config.audit.schedule
    schedule: "" # in UTC; by default hourly, at a minute that depends on the pipeline's name
    resources:
      requests: {cpu: 100m, memory: 64Mi}
      limits: {memory: 512Mi}
  pod:
    annotations: {}
    env: {}
    nodeSelector: {}
    tolerations: []
    serviceAccountName: ""

monitoring:
  podMonitor: false # needs the Prometheus Operator
  alerts: false # needs the Prometheus Operator
  dashboard: false # a ConfigMap for Grafana's sidecar
  labels: {} # by which your Prometheus selects the first two
