# The routes that the benchmark's workloads use, judged as envsieve judges them. It leaves out the
# search for secrets written as literals, and the checks of types and spelling.
package pods

spec(object) := object.spec if object.kind == "Pod"

spec(object) := object.spec.template.spec if object.kind != "Pod"

containers(pod) := [each | some key in ["initContainers", "containers", "ephemeralContainers"]; some each in pod[key]]

granted(name) if {
	not data.rules.deny[upper(name)]
	listed(name)
}

listed(name) if data.rules.exact[name]

listed(name) if strings.any_prefix_match(name, data.rules.prefixes)

names(pod) := {entry.name | some each in containers(pod); some entry in each.env; not granted(entry.name)}

keys(pod) := {target |
	some each in containers(pod)
	some entry in each.env
	target := concat("/", [entry.valueFrom.secretKeyRef.name, entry.valueFrom.secretKeyRef.key])
	not target in data.rules.secret_keys
}

bulk(pod) := {concat("/", ["secret", entry.secretRef.name]) | some each in containers(pod); some entry in each.envFrom}

volumes(pod) := {name | some volume in pod.volumes; name := volume.secret.secretName; not name in data.rules.secret_volumes}

harmless := {"name", "emptyDir", "configMap", "downwardAPI", "image", "persistentVolumeClaim", "ephemeral", "secret", "projected"}

kinds(pod) := {kind | some volume in pod.volumes; some kind, _ in volume; not kind in harmless}

switches(pod) := {key | some key in ["hostPID", "hostIPC", "hostNetwork", "shareProcessNamespace"]; pod[key] == true}

privileged(pod) := {"privileged" | some each in containers(pod); each.securityContext.privileged == true}

token(pod) := {"default" | not pod.automountServiceAccountToken == false}

faults(pod) := union({names(pod), keys(pod), bulk(pod), volumes(pod), kinds(pod), switches(pod), privileged(pod), token(pod)})

findings contains [item.metadata.name, name] if {
	some item in input.items
	some name in faults(spec(item))
}

review := {
	"apiVersion": "admission.k8s.io/v1",
	"kind": "AdmissionReview",
	"response": {"uid": input.request.uid, "allowed": count(faults(spec(input.request.object))) == 0},
}
