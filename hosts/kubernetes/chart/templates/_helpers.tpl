{{- define "envsieve.name" -}}
{{ printf "%s-webhook" .Release.Name | trunc 59 | trimSuffix "-" }}
{{- end }}

{{- define "envsieve.labels" -}}
app.kubernetes.io/name: envsieve-webhook
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "envsieve.metadata" -}}
name: {{ include "envsieve.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "envsieve.labels" . | nindent 2 }}
{{- end }}

{{- define "envsieve.policyName" -}}
{{ include "envsieve.name" . }}-{{ sha256sum .Values.policy | trunc 12 }}
{{- end }}

{{- define "envsieve.tlsName" -}}
{{ .Values.tls.existingSecret | default (printf "%s-tls" (include "envsieve.name" .)) }}
{{- end }}

{{- /* CEL that is true for a request that the webhook would exempt. It decides only whether a request
may pass while the webhook is down. */}}
{{- define "envsieve.isExempt" -}}
{{- $cases := list }}
{{- range .Values.exemptServiceAccounts }}
{{- $parts := regexSplit "[/:]" . -1 }}
{{- $case := printf "request.namespace == '%s' && object.spec.serviceAccountName == '%s'" (index $parts 0) (index $parts 1) }}
{{- if eq (len $parts) 2 }}
{{- $case = printf "%s && !(has(object.metadata.ownerReferences) && object.metadata.ownerReferences.exists(owner, owner.kind == 'Job'))" $case }}
{{- end }}
{{- $cases = append $cases (printf "(%s)" $case) }}
{{- end -}}
has(object.spec.serviceAccountName) && ({{ join " || " $cases }})
{{- end }}

{{- /* CEL that is true for a request which an exempt account makes. */}}
{{- define "envsieve.isFromServer" -}}
{{- $users := list }}
{{- range .Values.exemptServiceAccounts }}
{{- $parts := regexSplit "[/:]" . -1 }}
{{- $users = append $users (printf "system:serviceaccount:%s:%s" (index $parts 0) (index $parts 1)) }}
{{- end -}}
request.userInfo.username in {{ toJson $users }}
{{- end }}
