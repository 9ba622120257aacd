# One run on a cluster of its own, for KubeRay 1.7:  kubectl apply -f cluster/rayjob.yaml
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: raybody-train # at most 47 characters
spec:
  entrypoint: raybody run /opt/raybody/jobs/train.yaml --out s3://my-bucket/runs/large
  backoffLimit: 2 # if the head is lost, a new cluster goes on from the shards and the checkpoint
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
        maxReplicas: 8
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
