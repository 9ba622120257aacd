# A standing cluster for `raybody submit` and cronjob.yaml, for KubeRay 1.7. Between jobs only its head runs.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: raybody
  namespace: raybody
spec:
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
      maxReplicas: 16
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
      maxReplicas: 4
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
    - groupName: train-large
      labels: {raybody/role: train}
      replicas: 0
      minReplicas: 0
      maxReplicas: 1
      idleTimeoutSeconds: 180 # too dear to keep waiting
      rayStartParams: {num-cpus: "64"}
      template:
        spec:
          serviceAccountName: raybody
          automountServiceAccountToken: false
          nodeSelector: {raybody/pool: train-large}
          tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
          containers:
            - name: worker
              image: REPLACE/raybody:0.4.0
              envFrom: [{secretRef: {name: raybody-storage, optional: true}}]
              resources:
                requests: {cpu: 64}
                limits: {memory: 256Gi, nvidia.com/gpu: 8}
