{{- $name := include "envsieve.name" . }}
{{- $authority := .Values.tls.caBundle | b64enc }}
{{- $injectFrom := .Values.tls.injectCaFrom }}
{{- if .Values.tls.certManager.enabled }}
{{- $injectFrom = printf "%s/%s" .Release.Namespace $name }}
{{- else if not .Values.tls.existingSecret }}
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
  {{- with $injectFrom }}
  annotations:
    cert-manager.io/inject-ca-from: {{ quote . }}
  {{- end }}
{{- $pods := dict "apiGroups" (list "") "operations" (list "CREATE" "UPDATE") "resources" (list "pods" "pods/ephemeralcontainers") }}
{{- $newJobs := dict "apiGroups" (list "batch") "operations" (list "CREATE") "resources" (list "jobs") }}
{{- $oldJobs := dict "apiGroups" (list "batch") "operations" (list "UPDATE") "resources" (list "jobs") }}
{{- $others := dict "apiGroups" (list "" "apps" "batch") "operations" (list "CREATE" "UPDATE") "resources" (list "cronjobs" "daemonsets" "deployments" "podtemplates" "replicasets" "replicationcontrollers" "statefulsets") }}
{{- /* What can be refused must wait for a webhook that is down. What only gets warnings need not. */}}
{{- $podHook := dict "name" "pods" "rules" (list $pods) "waits" true }}
{{- $controllerHook := dict "name" "controllers" "rules" (list $others $oldJobs) "waits" false }}
{{- $hooks := list $controllerHook $podHook (dict "name" "jobs" "rules" (list $newJobs) "waits" (eq .Values.jobs "enforce")) }}
{{- if and .Values.exemptServiceAccounts (semverCompare ">=1.28.0-0" .Capabilities.KubeVersion.Version) }}
{{- $isFromServer := include "envsieve.isFromServer" . }}
{{- $isExempt := printf "!(%s) && %s" $isFromServer (include "envsieve.isExempt" .) }}
{{- $_ := set $podHook "when" (printf "!(%s)" $isExempt) }}
{{- $_ := set $controllerHook "when" (printf "!(%s)" $isFromServer) }}
{{- $hooks = append $hooks (dict "name" "exempt-pods" "rules" (list $pods) "waits" false "when" $isExempt) }}
{{- $hooks = append $hooks (dict "name" "servers-controllers" "rules" (list $others $oldJobs) "waits" true "when" $isFromServer) }}
{{- end }}
{{- $selector := .Values.namespaceSelector | default (dict "matchLabels" (dict .Values.namespaceLabel "true")) }}
webhooks:
  {{- range $hook := $hooks }}
  - name: {{ $hook.name }}.envsieve.internal
    admissionReviewVersions: [v1]
    sideEffects: None
    timeoutSeconds: 5
    failurePolicy: {{ ternary "Fail" "Ignore" (and $hook.waits (eq $.Values.mode "enforce")) }}
    {{- with $hook.when }}
    matchConditions:
      - { name: applies, expression: {{ quote . }} }
    {{- end }}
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
      {{- with $selector.matchLabels }}
      matchLabels: {{ toJson . }}
      {{- end }}
      matchExpressions:
        {{- range $selector.matchExpressions }}
        - {{ toJson . }}
        {{- end }}
        # The webhook could never start again if it had to admit its own pods.
        - { key: kubernetes.io/metadata.name, operator: NotIn, values: [{{ quote $.Release.Namespace }}] }
    rules:
      {{- range $hook.rules }}
      - {{ toJson (merge (dict "apiVersions" (list "v1")) .) }}
      {{- end }}
  {{- end }}
