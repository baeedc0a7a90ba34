{{/* What values.schema.json cannot check, or cannot explain. binrelay itself checks the settings under config. */}}

{{- define "binrelay.check" }}
  {{- $faults := list }}
  {{- $set := dict }}
  {{- include "binrelay.flatten" (list $set "" .config) }}

  {{- /* A CronJob's name may have 52 characters, and a Service's must begin with a letter. */}}
  {{- if not (and (regexMatch "^[a-z][-a-z0-9]{0,44}[a-z0-9]$" .id) (regexMatch "^[a-zA-Z0-9]" .name)) }}
    {{- $faults = append $faults (printf "%s cannot name its objects; the release's name and the pipeline's must have at most 45 characters together, and begin and end with a letter or digit" .id) }}
  {{- end }}

  {{- range $setting, $value := $set }}
    {{- if regexMatch `^(name|pipelines|http\.listen|functions\.(route_url|ddl_url|tls\..*))$` $setting }}
      {{- if or $.functions.enabled (not (hasPrefix "functions." $setting)) }}
        {{- $faults = append $faults (printf "config.%s is the chart's to set; remove it" $setting) }}
      {{- end }}
    {{- else if and (eq $setting "audit.schedule") $.audit.enabled }}
      {{- $faults = append $faults "config.audit.schedule would audit beside the CronJob; move it to audit.schedule, or set audit.enabled: false" }}
    {{- else if or (regexMatch `\.(password|token|secret_key|client_secret)$|^hashing\.key$` $setting) (and (hasSuffix "url" $setting) (regexMatch "://[^/]*:.*@" (toString $value))) }}
      {{- $faults = append $faults (printf "config.%s would put a secret into a ConfigMap; move it to secrets, as %s: {name: SECRET, key: KEY}" $setting $setting) }}
    {{- end }}
  {{- end }}

  {{- /* Helm reads y, n, yes, no, on and off as truth values, so a column of such a name would not be found, or not be hidden. */}}
  {{- if regexMatch `[\[,](true|false)[\],]|"(true|false)":|"(key|columns|drop_columns|drop|hash|topic)":(true|false)` (toJson (pick .config "tables" "topics" "transforms")) }}
    {{- $faults = append $faults "config has a name such as y, n or on, which Helm takes for true or false; put it in quotes" }}
  {{- end }}

  {{- /* binrelay's defaults for these are on loopback, where a pod has no server. */}}
  {{- range list "mysql.address" "redis.url" (ternary "rocketmq.name_servers" "kafka.brokers" (hasKey .config "rocketmq")) }}
    {{- if not (or (get $set .) (hasKey $.secrets .) (get $set (print . "_file"))) }}
      {{- $faults = append $faults (printf "config.%s is missing" .) }}
    {{- end }}
  {{- end }}
  {{- if and .functions.enabled (not (hasKey .secrets "functions.token")) }}
    {{- $faults = append $faults "its functions need a token; add functions.token: {name: SECRET, key: KEY} to secrets" }}
  {{- end }}
  {{- if not (regexMatch `^(|@(hourly|daily|weekly|monthly)|([-0-9*/,?]+ +){3}[-0-9a-zA-Z*/,]+ +[-0-9a-zA-Z*/,?]+)$` .audit.schedule) }}
    {{- $faults = append $faults (printf "audit.schedule %q must be five cron fields, @hourly, @daily, @weekly or @monthly" .audit.schedule) }}
  {{- end }}

  {{- if $faults }}
    {{- fail (printf "pipeline %s: %s" .name (join ". Also, " $faults)) }}
  {{- end }}
{{- end }}

{{/* Takes a dict, a prefix and settings, and puts each setting into the dict under its dotted name. */}}
{{- define "binrelay.flatten" }}
  {{- range $key, $value := last . }}
    {{- $name := print (index $ 1) $key }}
    {{- if kindIs "map" $value }}
      {{- include "binrelay.flatten" (list (first $) (print $name ".") $value) }}
    {{- else }}
      {{- $_ := set (first $) $name $value }}
    {{- end }}
  {{- end }}
{{- end }}
