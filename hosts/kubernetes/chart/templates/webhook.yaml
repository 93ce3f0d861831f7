{{- $name := include "envsieve.name" . }}
{{- $authority := .Values.tls.caBundle | b64enc }}
{{- if not .Values.tls.existingSecret }}
{{- $data := (lookup "v1" "Secret" .Release.Namespace (printf "%s-tls" $name)).data }}
{{- if not $data }}
{{- $host := printf "%s.%s.svc" $name .Release.Namespace }}
{{- $ca := genCA "envsieve-webhook-ca" 3650 }}
{{- $pair := genSignedCert $host nil (list $host) 3650 $ca }}
{{- $data = dict "ca.crt" (b64enc $ca.Cert) "tls.crt" (b64enc $pair.Cert) "tls.key" (b64enc $pair.Key) }}
{{- end }}
{{- $authority = index $data "ca.crt" }}
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  name: {{ $name }}-tls
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "envsieve.labels" . | nindent 4 }}
data: {{ toJson $data }}
{{- else if not (or $authority .Values.tls.injectCaFrom) }}
{{- fail "tls.existingSecret needs tls.caBundle or tls.injectCaFrom" }}
{{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ printf "%s.%s" $name .Release.Namespace | quote }}
  labels: {{- include "envsieve.labels" . | nindent 4 }}
  {{- with .Values.tls.injectCaFrom }}
  annotations:
    cert-manager.io/inject-ca-from: {{ quote . }}
  {{- end }}
webhooks:
  {{- /* Controllers only get warnings, so they need not wait for a webhook that is down. */}}
  {{- range $kind := list "controllers" "pods" }}
  - name: {{ $kind }}.envsieve.internal
    admissionReviewVersions: [v1]
    sideEffects: None
    timeoutSeconds: 5
    failurePolicy: {{ ternary "Fail" "Ignore" (and (eq $kind "pods") (ne $.Values.mode "warn")) }}
    clientConfig:
      {{- with $authority }}
      caBundle: {{ . }}
      {{- end }}
      {{- if $.Values.url }}
      url: {{ printf "%s/validate" $.Values.url | quote }}
      {{- else }}
      service: { name: {{ $name }}, namespace: {{ quote $.Release.Namespace }}, path: /validate }
      {{- end }}
    namespaceSelector:
      matchExpressions:
        - { key: {{ quote $.Values.namespaceLabel }}, operator: In, values: ["true"] }
        # The webhook could never start again if it had to admit its own pods.
        - { key: kubernetes.io/metadata.name, operator: NotIn, values: [{{ quote $.Release.Namespace }}] }
    rules:
      {{- if eq $kind "pods" }}
      - { apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods, pods/ephemeralcontainers] }
      {{- else }}
      - apiGroups: ["", apps, batch]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [cronjobs, daemonsets, deployments, jobs, podtemplates, replicasets, replicationcontrollers, statefulsets]
      {{- end }}
  {{- end }}
