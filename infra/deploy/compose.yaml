# Every service in a container of its own, on PostgreSQL and Kafka, behind one port.
# docs/operations.md says how to make the secrets, and what to change for production.
name: ciranda

x-settings: &settings
  CIRANDA_LOG: &database postgres://ciranda:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/ciranda
  CIRANDA_VIEWS: *database
  CIRANDA_KAFKA: kafka:9092
  CIRANDA_GATEWAY: ${GATEWAY:-sandbox}
  CIRANDA_LOG_FORMAT: json
  CIRANDA_TIME_ZONE: ${TIME_ZONE:-UTC}
  CIRANDA_SELLER_NAME: ${SELLER_NAME:-}
  CIRANDA_SELLER_ADDRESS: ${SELLER_ADDRESS:-}
  CIRANDA_SELLER_TAX_ID: ${SELLER_TAX_ID:-}
  CIRANDA_API_KEYS: >-
    owner:admin:${ADMIN_KEY:?set it in .env},storefront:storefront:${STOREFRONT_KEY:?set it in .env},
    warehouse:warehouse:${WAREHOUSE_KEY:?set it in .env},monitor:read:${READ_KEY:?set it in .env}${STAFF_KEYS:+,${STAFF_KEYS}}

x-ciranda: &ciranda
  image: ciranda
  pull_policy: never
  environment: *settings
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    postgres: { condition: service_healthy }

services:
  proxy:
    image: nginx:1.28-alpine
    restart: unless-stopped
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["./proxy.conf:/etc/nginx/conf.d/default.conf:ro"]
    depends_on: [command-api, query-api]

  command-api:
    <<: *ciranda
    command: [serve, --roles, command-api]
    environment:
      <<: *settings
      CIRANDA_STRIPE_KEY: ${STRIPE_KEY:-}
      CIRANDA_STRIPE_WEBHOOK_SECRET: ${STRIPE_WEBHOOK_SECRET:-}
  query-api:
    <<: *ciranda
    command: [serve, --roles, query-api]
    environment:
      <<: *settings
      CIRANDA_STRIPE_KEY: ${STRIPE_KEY:-}
  projector:
    <<: *ciranda
    command: [serve, --roles, projector]
  relay:
    <<: *ciranda
    command: [serve, --roles, relay]
  order:
    <<: *ciranda
    command: [serve, --roles, order]
  inventory:
    <<: *ciranda
    command: [serve, --roles, inventory]
  fraud:
    <<: *ciranda
    command: [serve, --roles, fraud]
  payment:
    <<: *ciranda
    command: [serve, --roles, payment]
    environment:
      <<: *settings
      CIRANDA_STRIPE_KEY: ${STRIPE_KEY:-}
  shipping:
    <<: *ciranda
    command: [serve, --roles, shipping]
  invoice:
    <<: *ciranda
    command: [serve, --roles, invoice]
  notification:
    <<: *ciranda
    command: [serve, --roles, notification]
    profiles: [mail]
    environment:
      <<: *settings
      CIRANDA_SMTP_URL: ${SMTP_URL:-}
      CIRANDA_MAIL_FROM: ${MAIL_FROM:-}
  webhooks:
    <<: *ciranda
    command: [serve, --roles, webhooks]
    profiles: [webhooks]
    environment:
      <<: *settings
      CIRANDA_WEBHOOK_URL: ${WEBHOOK_URL:-}
      CIRANDA_WEBHOOK_SECRET: ${WEBHOOK_SECRET:-}

  postgres:
    image: postgres:15
    command: [postgres, -c, max_connections=400]
    restart: unless-stopped
    environment:
      POSTGRES_USER: ciranda
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, ciranda]
      interval: 2s
      retries: 60

  kafka:
    image: apache/kafka:4.1.2
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka:/var/lib/kafka/data"]

volumes:
  postgres:
  kafka:
