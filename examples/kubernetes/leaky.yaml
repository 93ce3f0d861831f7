apiVersion: batch/v1
kind: Job
metadata: { name: leaky }
spec:
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
        - name: agent
          image: agent:1
          env:
            - name: ANTHROPIC_API_KEY
              valueFrom: { secretKeyRef: { name: llm, key: admin } }
      volumes:
        - { name: cache, hostPath: { path: /var/lib/kubelet } }
---
apiVersion: v1
kind: Service
metadata: { name: leaky }
spec: { ports: [{ port: 80 }] }
