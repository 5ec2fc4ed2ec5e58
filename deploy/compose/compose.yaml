# Three nodes on one machine. docs/operations.md says how to start them.

name: rollcall

x-node: &node
  build: ../..
  restart: unless-stopped
  # The server promises to stop within 20 s, and Docker would kill it after 10.
  stop_grace_period: 30s
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    ROLLCALL_PEERS: rollcall-1,rollcall-2,rollcall-3
    ROLLCALL_CLUSTER_SECRET: ${ROLLCALL_CLUSTER_SECRET:?openssl rand -hex 32 makes one}
    ROLLCALL_CLUSTER_OTHER_SECRET: ${ROLLCALL_CLUSTER_OTHER_SECRET:-}
    ROLLCALL_ADMIN_PASSWORD: ${ROLLCALL_ADMIN_PASSWORD:?choose the password of the user admin}
    ROLLCALL_TRUST: ${ROLLCALL_TRUST:-}

# The ports are published on loopback. SDKs look for gRPC 1000 above the port that they are given.
services:
  rollcall-1:
    <<: *node
    hostname: rollcall-1
    volumes: ["data-1:/var/lib/rollcall"]
    ports: ["127.0.0.1:8848:8848", "127.0.0.1:9848:9848", "127.0.0.1:4171:4171"]
  rollcall-2:
    <<: *node
    hostname: rollcall-2
    volumes: ["data-2:/var/lib/rollcall"]
    ports: ["127.0.0.1:8858:8848", "127.0.0.1:9858:9848", "127.0.0.1:4172:4171"]
  rollcall-3:
    <<: *node
    hostname: rollcall-3
    volumes: ["data-3:/var/lib/rollcall"]
    ports: ["127.0.0.1:8868:8848", "127.0.0.1:9868:9848", "127.0.0.1:4173:4171"]

volumes:
  data-1:
  data-2:
  data-3:
