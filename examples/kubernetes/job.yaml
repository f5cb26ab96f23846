# Measures a service inside the cluster, and pushes the run to an `infersweep serve`.
# Build the image from the repository's Dockerfile, and give the server's token:
#   kubectl create secret generic infersweep --from-file=token=token.txt
apiVersion: batch/v1
kind: Job
metadata:
  generateName: infersweep-bench-
spec:
  backoffLimit: 0
  activeDeadlineSeconds: 7200
  ttlSecondsAfterFinished: 86400
  template:
    spec:
      restartPolicy: Never
      securityContext: {runAsNonRoot: true}
      containers:
        - name: bench
          image: registry.example.com/infersweep:latest
          command: [sh, -c]
          # A run with failed points is pushed too, and still fails the job.
          args:
            - |
              infersweep bench --base-url "$SERVICE" --max-concurrency 4,16,64 \
                --gpus 8 --hardware h200 --label production
              status=$?
              infersweep runs push latest "$DASHBOARD" && exit $status
          env:
            - {name: SERVICE, value: "http://my-model:8000"}
            - {name: DASHBOARD, value: "https://bench.example.com"}
            - name: INFERSWEEP_PUSH_TOKEN
              valueFrom: {secretKeyRef: {name: infersweep, key: token}}
          # No CPU limit: a throttled client would time its own pauses.
          resources:
            requests: {cpu: "2", memory: 1Gi}
