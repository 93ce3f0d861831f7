apiVersion: v1
kind: Pod
metadata: { name: server, namespace: agents }
spec:
  serviceAccountName: server
  containers:
    - name: server
      image: server:1
      env:
        - name: ANTHROPIC_API_KEY
          valueFrom: { secretKeyRef: { name: llm, key: token } }
        - name: DATABASE_URL
          valueFrom: { secretKeyRef: { name: db, key: url } }
