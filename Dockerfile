# Any Debian-like image with Python 3.11 or later and pip will do.
ARG BASE=docker.io/library/python:3.13-slim
FROM ${BASE}

# For burned-in captions. Add fonts-noto-cjk for Chinese, Japanese and Korean.
RUN apt-get update && apt-get install -y --no-install-recommends fonts-noto-core \
    && rm -r /var/lib/apt/lists

COPY pyproject.toml README.md LICENSE /source/
COPY src /source/src
RUN pip install --no-cache-dir "/source[drm]" \
    && rm -r /source \
    && useradd --uid 10001 reelastic \
    && install -d -o reelastic /data

# By number, so that Kubernetes can tell that it is not root.
USER 10001
ENV REELASTIC_DATA=/data REELASTIC_HOST=0.0.0.0
VOLUME /data
EXPOSE 8925

ENTRYPOINT ["reelastic"]
CMD ["serve"]
