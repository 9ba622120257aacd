# For `ray up`: a Ray cluster on AWS that scales to zero workers.
# docs/deploying.md makes what it names, and fills in the placeholders.
cluster_name: raybody # the head's role may launch and end only nodes of this name
auth_mode: token # `ray up` makes ~/.ray/auth_token and gives it to every node
max_workers: 21
idle_timeout_minutes: 10 # a node takes minutes to start, so it outlasts the pauses between stages

provider:
  type: aws
  region: region-REPLACE
  use_internal_ips: true
  cache_stopped_nodes: false # a stopped node would keep bodies on its disk

auth:
  ssh_user: ubuntu
  # The nodes have no public address. From inside the network, or over a VPN, drop these two keys.
  ssh_proxy_command: aws ec2-instance-connect open-tunnel --region region-REPLACE --instance-id %h
  ssh_proxy_use_node_id: true

initialization_commands: # on the host, before Ray's bare `docker pull`
  - aws ecr get-login-password --region region-REPLACE | docker login --username AWS --password-stdin REPLACE/raybody

docker:
  image: REPLACE/raybody:0.4.0 # built from cluster/Dockerfile
  container_name: raybody
  run_options: [--ulimit=nofile=65536:65536, --env=AWS_DEFAULT_REGION=region-REPLACE]
  # Ray picks NVIDIA's runtime but asks it for no GPU.
  worker_run_options: [--gpus=all, --env=NVIDIA_VISIBLE_DEVICES=all]

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0} # it runs the drivers, and no rendering or training
    node_config: &node
      InstanceType: m7i.2xlarge
      ImageId: ami-REPLACE
      SubnetIds: [subnet-REPLACE]
      SecurityGroupIds: [sg-REPLACE] # left to itself, Ray makes a group that opens SSH to the world
      IamInstanceProfile: {Name: raybody-head}
      MetadataOptions: {HttpTokens: required}
      BlockDeviceMappings:
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 200, VolumeType: gp3, Encrypted: true}

  # Without the labels, the autoscaler would render on the largest node.
  render:
    min_workers: 0
    max_workers: 16
    resources: {CPU: 4, GPU: 1}
    labels: {raybody/role: render}
    node_config:
      <<: *node
      InstanceType: g6.xlarge
      InstanceMarketOptions: {MarketType: spot} # a lost node costs only the shards that it was drawing
      IamInstanceProfile: {Name: raybody-worker}

  train-small:
    min_workers: 0
    max_workers: 4 # for more workers than that, the autoscaler takes the large node alone
    resources: {CPU: 8, GPU: 1}
    labels: {raybody/role: train}
    node_config:
      <<: *node
      InstanceType: g6.2xlarge
      IamInstanceProfile: {Name: raybody-worker}

  train-large:
    min_workers: 0
    max_workers: 1
    idle_timeout_s: 180 # too dear to keep waiting
    resources: {CPU: 192, GPU: 8}
    labels: {raybody/role: train}
    node_config:
      <<: *node
      InstanceType: g6.48xlarge
      IamInstanceProfile: {Name: raybody-worker}

# The image holds everything. Empty lists keep Ray from installing its own defaults.
setup_commands: []
head_setup_commands: []
worker_setup_commands: []

head_start_ray_commands:
  - ray stop
  # The launcher overrides the image's opt-out of usage statistics, but not this option.
  - >-
    ray start --head --port=6379 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379
