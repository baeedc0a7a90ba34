{{/* The objects of one pipeline. A part is relay, route, ddl or audit. */}}

{{- define "binrelay.configuration" }}
  {{- $config := set (mustDeepCopy .config) "name" .name }}
  {{- if .functions.enabled }}
    {{- $urls := dict }}
    {{- range list "route" "ddl" }}
      {{- $_ := set $urls (print . "_url") (printf "http://%s-%s.%s.svc/%s" $.id . $.release.Namespace .) }}
    {{- end }}
    {{- $config = mustMergeOverwrite $config (dict "functions" $urls) }}
  {{- end }}
  {{- if .audit.enabled }}
    {{- $config = mustMergeOverwrite $config (dict "audit" (dict "schedule" "off")) }}
  {{- end }}
  {{- toYaml $config }}
{{ end }}

{{- define "binrelay.relay" -}}
{{- $part := list . "relay" -}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "binrelay.metadata" $part | nindent 2 }}
spec:
  replicas: {{ int .relay.replicas }}
  revisionHistoryLimit: 2
  selector:
    matchLabels: {{- include "binrelay.labels" $part | nindent 6 }}
  template: {{- include "binrelay.pod" $part | nindent 4 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "binrelay.metadata" $part | nindent 2 }}
spec:
  maxUnavailable: 1
  # No relay is ready while MySQL is down, which must not block a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "binrelay.labels" $part | nindent 6 }}
{{- end }}

{{- define "binrelay.function" -}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "binrelay.metadata" . | nindent 2 }}
spec:
  replicas: 1 # a second route would be safe, but the two would fence each other
  revisionHistoryLimit: 2
  selector:
    matchLabels: {{- include "binrelay.labels" . | nindent 6 }}
  template: {{- include "binrelay.pod" . | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata: {{- include "binrelay.metadata" . | nindent 2 }}
spec:
  selector: {{- include "binrelay.labels" . | nindent 4 }}
  ports: [{name: http, port: 80, targetPort: http}]
{{- end }}

{{- define "binrelay.audit" -}}
{{- $part := list . "audit" -}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {{- include "binrelay.metadata" $part | nindent 2 }}
spec:
  {{- /* Every audit reads all pipelines' catalogs, so a fleet's audits should not start together. */}}
  schedule: {{ .audit.schedule | default (printf "%d * * * *" (mod (adler32sum (sha256sum .name)) 60)) | quote }}
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  successfulJobsHistoryLimit: 1
  jobTemplate:
    spec:
      backoffLimit: 1
      template: {{- include "binrelay.pod" $part | nindent 8 }}
{{- end }}
