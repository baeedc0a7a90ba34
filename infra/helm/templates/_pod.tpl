{{/* Each of these takes a list of a pipeline and the name of its part. */}}

{{- define "binrelay.labels" -}}
app.kubernetes.io/name: binrelay
app.kubernetes.io/instance: {{ (first .).release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
binrelay/pipeline: {{ (first .).id | trimPrefix (print (first .).release.Name "-") | quote }}
{{- end }}

{{- define "binrelay.metadata" -}}
name: {{ (first .).id }}-{{ last . }}
namespace: {{ (first .).release.Namespace | quote }}
labels: {{- include "binrelay.labels" . | nindent 2 }}
{{- end }}

{{- define "binrelay.pod" -}}
{{- $p := first . }}
{{- $part := last . }}
{{- /* A part gets only the secrets and files of the settings that it uses. */}}
{{- $uses := get (dict "route" `^(kafka|rocketmq|functions|registry)\b` "ddl" `^(kafka|rocketmq|functions)\b|^registry$`) $part }}
{{- $secrets := dict }}
{{- range $setting, $reference := $p.secrets }}
  {{- if and (regexMatch $uses $setting) (not (and (eq $part "audit") (eq $setting "functions.token"))) }}
    {{- $_ := set $secrets $setting $reference }}
  {{- end }}
{{- end }}
{{- $files := dict }}
{{- range $section, $secret := $p.files }}
  {{- if regexMatch $uses $section }}
    {{- $_ := set $files $section $secret }}
  {{- end }}
{{- end -}}
metadata:
  labels: {{- include "binrelay.labels" . | nindent 4 }}
  {{- /* A changed configuration restarts the pods of this pipeline, and of no other. */}}
  annotations: {{- merge (dict "binrelay/configuration" (sha256sum $p.file)) $p.pod.annotations | toYaml | nindent 4 }}
spec:
  automountServiceAccountToken: false
  enableServiceLinks: false
  {{- range $key, $value := pick $p.pod "nodeSelector" "tolerations" "serviceAccountName" }}
  {{- if $value }}
  {{ $key }}: {{ toJson $value }}
  {{- end }}
  {{- end }}
  {{- with $p.image.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ quote . }}
    {{- end }}
  {{- end }}
  {{- if eq $part "audit" }}
  restartPolicy: Never
  {{- else if eq $part "relay" }}
  topologySpreadConstraints:
    - topologyKey: kubernetes.io/hostname
      maxSkew: 1
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels: {{- include "binrelay.labels" . | nindent 10 }}
  {{- end }}
  containers:
    - name: {{ $part }}
      image: {{ printf "%s:%s" $p.image.repository $p.image.tag | quote }}
      imagePullPolicy: {{ $p.image.pullPolicy }}
      args: [{{ get (dict "relay" "run" "route" "serve, route" "ddl" "serve, ddl" "audit" "audit, --findings-ok") $part }}, -c, /etc/binrelay/binrelay.yaml]
      {{- if or $secrets $p.pod.env }}
      env:
        {{- range $setting, $reference := $secrets }}
        - name: BINRELAY_{{ $setting | replace "." "_" | upper }}
          valueFrom: {secretKeyRef: {{ toJson $reference }}}
        {{- end }}
        {{- range $name, $value := $p.pod.env }}
        - {name: {{ quote $name }}, value: {{ toJson $value }}}
        {{- end }}
      {{- end }}
      {{- if ne $part "audit" }}
      ports: [{name: http, containerPort: 11112}]
      livenessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 5}
      readinessProbe: {httpGet: {path: /readyz, port: http}, periodSeconds: 2, timeoutSeconds: 3}
      {{- end }}
      resources: {{ toJson (get $p $part | default $p.functions).resources }}
      securityContext:
        runAsNonRoot: true
        readOnlyRootFilesystem: true
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
        seccompProfile: {type: RuntimeDefault}
      volumeMounts:
        - {name: config, mountPath: /etc/binrelay, readOnly: true}
        - {name: spool, mountPath: /tmp} # a large transaction waits here
        {{- range keys $files | sortAlpha }}
        - {name: files-{{ . }}, mountPath: /etc/secrets/{{ . }}, readOnly: true}
        {{- end }}
  volumes:
    - {name: config, configMap: {name: {{ $p.id }}-config}}
    - {name: spool, emptyDir: {}}
    {{- range $section, $secret := $files }}
    - {name: files-{{ $section }}, secret: {secretName: {{ quote $secret }}}}
    {{- end }}
{{- end }}
