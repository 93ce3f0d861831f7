{{- if .Values.tls.certManager.enabled }}
{{- if .Values.tls.existingSecret }}
{{- fail "choose one of tls.certManager.enabled and tls.existingSecret" }}
{{- end }}
{{- $name := include "envsieve.name" . }}
{{- if not .Values.tls.certManager.issuerRef }}
# An authority that lasts, so that the API server still trusts a replica while its certificate is renewed.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ $name }}-self
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "envsieve.labels" . | nindent 4 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $name }}-ca
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "envsieve.labels" . | nindent 4 }}
spec:
  isCA: true
  commonName: envsieve-webhook-ca
  duration: 87600h
  secretName: {{ $name }}-ca
  issuerRef: { kind: Issuer, name: {{ $name }}-self }
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {{- include "envsieve.metadata" . | nindent 2 }}
spec:
  ca: { secretName: {{ $name }}-ca }
---
{{- end }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{- include "envsieve.metadata" . | nindent 2 }}
spec:
  secretName: {{ include "envsieve.tlsName" . }}
  dnsNames: [{{ printf "%s.%s.svc" $name .Release.Namespace | quote }}]
  issuerRef: {{ toJson (.Values.tls.certManager.issuerRef | default (dict "kind" "Issuer" "name" $name)) }}
{{- end }}
