# Monthly retraining on a cluster of its own, for KubeRay 1.7 with the RayCronJob feature gate on.
# It may start two runs at once, or replay missed ones. The registry's lock makes that harmless.
apiVersion: ray.io/v1
kind: RayCronJob
metadata:
  name: raybody-retrain # at most 36 characters
  namespace: raybody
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
      autoscalerOptions:
        version: v2 # the first version ignores labels
        idleTimeoutSeconds: 600 # a node takes minutes to start, so it outlasts the pauses between stages
      headGroupSpec:
        rayStartParams: {num-cpus: "0"} # it runs the driver, and no rendering or training
        template:
          metadata:
            annotations: # a job ends with its head
              cluster-autoscaler.kubernetes.io/safe-to-evict: "false"
              karpenter.sh/do-not-disrupt: "true"
          spec:
            serviceAccountName: raybody
            containers:
              - name: head
                image: REPLACE/raybody:0.4.0 # built from cluster/Dockerfile
                envFrom: [{secretRef: {name: raybody-storage, optional: true}}] # keys, where the account has no role
                resources:
                  limits: {cpu: 4, memory: 16Gi}
      workerGroupSpecs:
        - groupName: render
          labels: {raybody/role: render} # for Ray, where nodeSelector is for Kubernetes
          replicas: 0
          minReplicas: 0
          maxReplicas: 2
          rayStartParams: {num-cpus: "4"} # the pod requests less, to fit a node of 4 cores
          template:
            spec:
              serviceAccountName: raybody
              automountServiceAccountToken: false # only the head scales the cluster
              nodeSelector: {raybody/pool: render}
              tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
              containers:
                - name: worker
                  image: REPLACE/raybody:0.4.0
                  envFrom: [{secretRef: {name: raybody-storage, optional: true}}]
                  resources:
                    requests: {cpu: 3}
                    limits: {memory: 12Gi, nvidia.com/gpu: 1}
        - groupName: train-small
          labels: {raybody/role: train}
          replicas: 0
          minReplicas: 0
          maxReplicas: 1
          rayStartParams: {num-cpus: "8"}
          template:
            spec:
              serviceAccountName: raybody
              automountServiceAccountToken: false
              nodeSelector: {raybody/pool: train-small}
              tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
              containers:
                - name: worker
                  image: REPLACE/raybody:0.4.0
                  envFrom: [{secretRef: {name: raybody-storage, optional: true}}]
                  resources:
                    requests: {cpu: 7}
                    limits: {memory: 24Gi, nvidia.com/gpu: 1}
