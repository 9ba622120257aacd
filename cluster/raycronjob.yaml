# Monthly retraining on a cluster of its own, for KubeRay 1.7 with the RayCronJob feature gate on.
# It may start two runs at once, or replay missed ones. The registry's lock makes that harmless.
apiVersion: ray.io/v1
kind: RayCronJob
metadata:
  name: raybody-retrain # at most 36 characters
spec:
  schedule: "0 3 1 * *"
  timeZone: Etc/UTC
  jobTemplate:
    # A rejected candidate exits with 3, so its job shows as failed.
    entrypoint: raybody retrain /opt/raybody/jobs/retrain-monthly.yaml --registry s3://my-bucket/registry
    shutdownAfterJobFinishes: true
    ttlSecondsAfterFinished: 600
    rayClusterSpec:
      rayVersion: "2.61.0"
      authOptions: {mode: token}
      enableInTreeAutoscaling: true
      headGroupSpec:
        rayStartParams: {num-cpus: "0"} # it runs the driver, and no rendering or training
        template:
          spec:
            serviceAccountName: raybody # bound to a role that may use the bucket
            containers:
              - name: head
                image: REPLACE/raybody:0.2.0 # built from cluster/Dockerfile
                resources:
                  limits: {cpu: 4, memory: 16Gi}
      workerGroupSpecs:
        - groupName: gpu
          replicas: 0
          minReplicas: 0
          maxReplicas: 2
          rayStartParams: {}
          template:
            spec:
              serviceAccountName: raybody
              tolerations:
                - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
              containers:
                - name: worker
                  image: REPLACE/raybody:0.2.0
                  resources:
                    limits: {cpu: 8, memory: 24Gi, nvidia.com/gpu: 1}
