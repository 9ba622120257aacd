# From the repository's root:  docker build -f cluster/Dockerfile -t raybody .
FROM python:3.12-slim-bookworm

# glvnd finds NVIDIA's EGL where the container has a GPU, and Mesa's where it has none.
# Triton and torch.compile need a compiler; Ray's launcher needs ssh and rsync; KubeRay's probes need wget.
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        libegl1 libgl1 libgles2 libegl-mesa0 libgl1-mesa-dri libxext6 g++ openssh-client rsync wget \
    && rm -rf /var/lib/apt/lists/*

# Without `graphics`, NVIDIA's runtime mounts no EGL driver.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility,graphics
COPY cluster/10_nvidia.json /usr/share/glvnd/egl_vendor.d/

COPY pyproject.toml README.md /tmp/source/
COPY raybody /tmp/source/raybody
# boto3 is for Ray's AWS autoscaler. Installed together, it takes a version that agrees with s3fs.
RUN pip install --no-cache-dir /tmp/source boto3 && rm -r /tmp/source
COPY jobs /opt/raybody/jobs

RUN useradd --create-home --uid 1000 ray
USER 1000
WORKDIR /home/ray
ENV RAY_USAGE_STATS_ENABLED=0
