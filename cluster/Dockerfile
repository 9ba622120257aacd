# From the repository's root:  docker build -f cluster/Dockerfile -t raybody .
# The pinned torch is built for CUDA 13, which needs NVIDIA's driver 580 or later, and a T4 or a newer GPU.
FROM python:3.14-slim-trixie

# glvnd finds NVIDIA's EGL where the container has a GPU, and Mesa's where it has none.
# Triton and torch.compile need a compiler.
# Ray's launcher needs ssh and rsync, and some of KubeRay's probes need wget.
# Debian withdraws a package's old versions, so pins would break the build.
# hadolint ignore=DL3008
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        g++ openssh-client rsync wget \
        libegl1 libgl1 libgles2 libegl-mesa0 libgl1-mesa-dri libxext6 \
    && rm -rf /var/lib/apt/lists/*

# Without `graphics`, NVIDIA's runtime mounts no EGL driver. GKE mounts the driver in /usr/local/nvidia.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility,graphics \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64 \
    PATH=/opt/venv/bin:/usr/local/nvidia/bin:$PATH
COPY cluster/10_nvidia.json /usr/share/glvnd/egl_vendor.d/

# Ray's launcher uses a login shell, in which Debian resets PATH.
RUN python3 -m venv /opt/venv && echo "export PATH=$PATH" > /etc/profile.d/raybody.sh

# torch is most of the image, so it has a layer that outlasts changes to the code.
COPY constraints.txt /opt/raybody/
RUN pip install --no-cache-dir --requirement /opt/raybody/constraints.txt

COPY pyproject.toml README.md /tmp/source/
COPY raybody /tmp/source/raybody
# boto3 is for Ray's AWS autoscaler. It follows s3fs's botocore: left to pip, the search for a match takes very long.
RUN pip install --no-cache-dir --constraint /opt/raybody/constraints.txt '/tmp/source[autoencoder,photos]' \
    && pip install --no-cache-dir "boto3==$(python -c 'import botocore; print(botocore.__version__)')" \
    && rm -r /tmp/source
COPY jobs /opt/raybody/jobs

# The launcher mounts the token in $HOME/.ray. Only its owner on the host, Ubuntu's user 1000, may read it.
RUN useradd --create-home --shell /bin/bash --uid 1000 ray && install -d -o ray -g ray -m 700 /home/ray/.ray
USER 1000
WORKDIR /home/ray
# `ray job stop` would kill a job 3 seconds after SIGTERM, and a checkpoint may take 25.
ENV HOME=/home/ray \
    RAY_JOB_STOP_WAIT_TIME_S=30 \
    RAY_USAGE_STATS_ENABLED=0
