# The HTTP service, for amd64 and arm64. It needs ESPLUGIN_URL, the cluster's credentials, and ESPLUGIN_TOKEN.
FROM python:3.14-slim

# The image has no compiler, so every dependency must come as a wheel.
RUN --mount=type=bind,target=/source pip install --no-cache-dir --only-binary :all: '/source[aws]'

# The embedding model and the learned ones are cached in the home directory.
RUN useradd --create-home esplugin
USER esplugin
WORKDIR /home/esplugin

EXPOSE 8280
HEALTHCHECK --start-period=2m \
    CMD ["python", "-c", "from urllib.request import urlopen; urlopen('http://127.0.0.1:8280/health')"]
ENTRYPOINT ["esplugin"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8280"]
