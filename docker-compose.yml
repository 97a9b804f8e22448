# Elasticsearch, Kibana and the HTTP service for one machine: security on, no TLS, ports on loopback only.
# Put ELASTIC_PASSWORD, KIBANA_PASSWORD, KIBANA_ENCRYPTION_KEY and ESPLUGIN_TOKEN in .env first;
# docs/connecting.md shows how.
name: esplugin

services:
  elasticsearch:
    image: docker.elastic.co/elasticsearch/elasticsearch:${ELASTICSEARCH_VERSION:-9.5.1}
    environment:
      ELASTIC_PASSWORD: ${ELASTIC_PASSWORD:?Set ELASTIC_PASSWORD in .env}
      ES_JAVA_OPTS: -Xms${ELASTICSEARCH_HEAP:-1g} -Xmx${ELASTICSEARCH_HEAP:-1g}
      discovery.type: single-node
      xpack.security.enabled: "true"
      xpack.security.http.ssl.enabled: "false"
      # The stock marks are shares of the disk, and stop writes on a laptop that has tens of gigabytes free.
      cluster.routing.allocation.disk.watermark.low: 1gb
      cluster.routing.allocation.disk.watermark.high: 750mb
      cluster.routing.allocation.disk.watermark.flood_stage: 500mb
    ports:
      - 127.0.0.1:9200:9200
    volumes:
      - elasticsearch:/usr/share/elasticsearch/data
    healthcheck:
      test:
        - CMD-SHELL
        - curl --fail --silent --user "elastic:$$ELASTIC_PASSWORD" http://localhost:9200/_cluster/health
      interval: 5s
      timeout: 10s
      retries: 60

  # Kibana refuses to sign in as `elastic`, so its own user needs a password.
  kibana-password:
    image: docker.elastic.co/elasticsearch/elasticsearch:${ELASTICSEARCH_VERSION:-9.5.1}
    depends_on:
      elasticsearch:
        condition: service_healthy
    environment:
      ELASTIC_PASSWORD: ${ELASTIC_PASSWORD:?Set ELASTIC_PASSWORD in .env}
      KIBANA_PASSWORD: ${KIBANA_PASSWORD:?Set KIBANA_PASSWORD in .env}
    entrypoint:
      - bash
      - -c
      - >-
        curl --fail --silent --show-error --retry 20 --retry-delay 3
        --user "elastic:$$ELASTIC_PASSWORD" --header 'Content-Type: application/json'
        --data "{\"password\": \"$$KIBANA_PASSWORD\"}"
        http://elasticsearch:9200/_security/user/kibana_system/_password
    restart: "no"

  kibana:
    image: docker.elastic.co/kibana/kibana:${ELASTICSEARCH_VERSION:-9.5.1}
    depends_on:
      kibana-password:
        condition: service_completed_successfully
    environment:
      ELASTICSEARCH_HOSTS: http://elasticsearch:9200
      ELASTICSEARCH_USERNAME: kibana_system
      ELASTICSEARCH_PASSWORD: ${KIBANA_PASSWORD:?Set KIBANA_PASSWORD in .env}
      XPACK_ENCRYPTEDSAVEDOBJECTS_ENCRYPTIONKEY: ${KIBANA_ENCRYPTION_KEY:?Set KIBANA_ENCRYPTION_KEY in .env, 32 characters or more}
    ports:
      - 127.0.0.1:5601:5601

  sidecar:
    build: .
    depends_on:
      elasticsearch:
        condition: service_healthy
    environment:
      ESPLUGIN_URL: http://elasticsearch:9200
      ESPLUGIN_USERNAME: elastic
      ESPLUGIN_PASSWORD: ${ELASTIC_PASSWORD:?Set ELASTIC_PASSWORD in .env}
      ESPLUGIN_PREFIX: ${ESPLUGIN_PREFIX:-esplugin}
      # Without one `esplugin serve` refuses to start, and says why; the other containers run.
      ESPLUGIN_TOKEN: ${ESPLUGIN_TOKEN:-}
    ports:
      - 127.0.0.1:8280:8280
    volumes:
      - sidecar:/home/esplugin
    stop_grace_period: 30s

volumes:
  elasticsearch:
  sidecar:
