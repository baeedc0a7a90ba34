{{- /* The chart's folder monitoring is a link to infra/monitoring, so the alerts have one source. */}}
{{- define "binrelay.monitoring" }}
  {{- $file := (first .).Files.Get (print "monitoring/" (last .)) }}
  {{- required "the chart's link to infra/monitoring is broken; install from a whole checkout, or from helm package's archive" $file }}
{{- end }}

{{- if .Values.monitoring.podMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ toJson .Values.monitoring.labels }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: binrelay
      app.kubernetes.io/instance: {{ .Release.Name | quote }}
  podMetricsEndpoints:
    - port: http
      relabelings: [{action: replace, targetLabel: job, replacement: binrelay}] # the job that the alerts expect
{{- end }}

{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ toJson .Values.monitoring.labels }}
spec: {{- include "binrelay.monitoring" (list . "alerts.yaml") | nindent 2 }}
{{- end }}

{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels: {grafana_dashboard: "1"}
data:
  binrelay.json: {{ include "binrelay.monitoring" (list . "dashboard.json") | toJson }}
{{- end }}
