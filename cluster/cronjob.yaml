# Monthly retraining without the RayCronJob feature gate: a plain CronJob submits to the cluster of raycluster.yaml.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: raybody-retrain
  namespace: raybody
spec:
  schedule: "0 3 1 * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      podFailurePolicy:
        rules:
          - action: FailJob # a rejected candidate needs a person, not a retry
            onExitCodes: {operator: In, values: [3]}
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          containers:
            - name: submit
              image: REPLACE/raybody:0.4.0 # built from cluster/Dockerfile
              command:
                - raybody
                - submit
                - /opt/raybody/jobs/retrain-monthly.yaml
                - --stage=retrain
                - --address=http://raybody-head-svc:8265
                - --out=s3://my-bucket/registry
              env:
                - {name: RAY_AUTH_MODE, value: token}
                - name: RAY_AUTH_TOKEN
                  valueFrom:
                    secretKeyRef: {name: raybody, key: auth_token} # KubeRay names the secret after the cluster
              resources:
                requests: {cpu: 100m}
                limits: {memory: 1Gi}
