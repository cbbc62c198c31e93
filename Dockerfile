# Unbuilt: this file has not been run through Docker yet. Please report what fails.
FROM python:3.13-slim

COPY pyproject.toml README.md LICENSE /source/
COPY src /source/src
RUN pip install --no-cache-dir /source \
    && rm -r /source \
    && useradd --system --uid 10001 reelastic \
    && install -d -o reelastic /data

USER reelastic
ENV REELASTIC_DATA=/data REELASTIC_HOST=0.0.0.0
VOLUME /data
EXPOSE 8925

ENTRYPOINT ["reelastic"]
CMD ["serve"]
