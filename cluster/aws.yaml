# A Ray cluster on AWS that scales to zero workers. Replace every value that holds REPLACE.
#
#   ray up cluster/aws.yaml           from inside the VPC, or over a VPN
#   ray dashboard cluster/aws.yaml    a tunnel, so that --address is http://127.0.0.1:8265
cluster_name: raybody
auth_mode: token # `ray up` makes ~/.ray/auth_token and gives it to every node
max_workers: 17
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-east-1
  use_internal_ips: true
  cache_stopped_nodes: false # a stopped node would keep bodies on its disk

auth:
  ssh_user: ubuntu

docker:
  image: REPLACE/raybody:0.2.0 # built from cluster/Dockerfile
  container_name: raybody

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0} # it runs the drivers, and no rendering or training
    node_config: &node
      InstanceType: m7i.2xlarge
      ImageId: ami-REPLACE # Ubuntu with Docker, NVIDIA's driver and its container toolkit
      SubnetIds: [subnet-REPLACE] # a private subnet that reaches S3 and the image
      # Left to itself, Ray makes a group that opens SSH to the world.
      # This one should admit only its own members, and SSH from your network.
      SecurityGroupIds: [sg-REPLACE]
      IamInstanceProfile: {Name: REPLACE-raybody-head} # the bucket, launching nodes, and passing the workers' role
      MetadataOptions: {HttpTokens: required}
      BlockDeviceMappings:
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 200, VolumeType: gp3, Encrypted: true}

  render:
    min_workers: 0
    max_workers: 16
    resources: {CPU: 4, GPU: 1}
    node_config:
      <<: *node
      InstanceType: g6.xlarge
      InstanceMarketOptions: {MarketType: spot} # a lost node costs only the shards that it was drawing
      IamInstanceProfile: {Name: REPLACE-raybody-worker} # the bucket alone

  train:
    min_workers: 0
    max_workers: 1
    resources: {CPU: 192, GPU: 8}
    node_config:
      <<: *node
      InstanceType: g6.48xlarge
      IamInstanceProfile: {Name: REPLACE-raybody-worker}

# The image holds everything. Empty lists keep Ray from installing its own defaults.
setup_commands: []
head_setup_commands: []
worker_setup_commands: []

head_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --head --port=6379 --dashboard-host=127.0.0.1 --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379
