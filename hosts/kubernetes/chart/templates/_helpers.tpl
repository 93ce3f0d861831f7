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
