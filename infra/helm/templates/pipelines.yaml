{{- if not (and .Values.image.repository .Values.image.tag) }}
  {{- fail "set image.repository and image.tag to an image that you have built from infra/docker/Dockerfile" }}
{{- end }}
{{- if not .Values.pipelines }}
  {{- fail "pipelines is empty; list at least one, such as {name: shop, config: {mysql: {address: mysql:3306}}}" }}
{{- end }}

{{- $taken := dict }}
{{- range .Values.pipelines }}
  {{- /* $p is the pipeline over the defaults. Its id begins the names of its objects. */}}
  {{- $p := mustMergeOverwrite (mustDeepCopy $.Values.defaults) (mustDeepCopy .) }}
  {{- $id := printf "%s-%s" $.Release.Name (regexReplaceAll "[._]" (lower $p.name) "-") }}
  {{- $_ := set (set (set $p "id" $id) "release" $.Release) "image" $.Values.image }}
  {{- if hasKey $taken $id }}
    {{- fail (printf "pipelines %s and %s would both have objects named %s; give each a name of its own" (get $taken $id) $p.name $id) }}
  {{- end }}
  {{- $_ = set $taken $id $p.name }}
  {{- include "binrelay.check" $p }}
  {{- $_ = set $p "file" (include "binrelay.configuration" $p) }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "binrelay.metadata" (list $p "config") | nindent 2 }}
data:
  binrelay.yaml: {{ toYaml $p.file | indent 2 | trimPrefix "  " }}
{{ include "binrelay.relay" $p }}
  {{- if $p.functions.enabled }}
{{ include "binrelay.function" (list $p "route") }}
{{ include "binrelay.function" (list $p "ddl") }}
  {{- end }}
  {{- if $p.audit.enabled }}
{{ include "binrelay.audit" $p }}
  {{- end }}
{{- end }}
