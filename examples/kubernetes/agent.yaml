apiVersion: batch/v1
kind: Job
metadata: { name: agent }
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - { name: agent, image: "agent:1" }
