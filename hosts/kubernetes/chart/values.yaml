# The text of envsieve.toml: pass it with --set-file policy=envsieve.toml. It cannot use `extends`.
policy: ""
# Refuse to start on any policy but the one with this digest.
pin: ""
# enforce, or warn.
mode: enforce
# Service accounts whose pods are not judged, as NAMESPACE/NAME. List the agents' server here.
exemptServiceAccounts: []
# Only namespaces with this label set to "true" are judged.
namespaceLabel: envsieve/enforce

image:
  repository: envsieve-webhook
  # The chart's appVersion by default.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []
replicas: 2
resources:
  requests: { cpu: 50m, memory: 32Mi }
  limits: { memory: 512Mi }

tls:
  # Left empty, the chart makes a certificate, good for ten years, and keeps it across upgrades.
  # Otherwise a Secret of type kubernetes.io/tls, with one of the two below.
  existingSecret: ""
  # The PEM of its authority.
  caBundle: ""
  # Or NAMESPACE/NAME of a cert-manager Certificate.
  injectCaFrom: ""

# For a webhook that runs outside the cluster: its https:// address, in place of the Service.
url: ""
