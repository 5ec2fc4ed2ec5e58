# A cluster of three, in any namespace. It needs an image and a Secret: see docs/operations.md.

# For clients. The console, the API and metrics are on the admin port.
apiVersion: v1
kind: Service
metadata:
  name: rollcall
  labels: {app.kubernetes.io/name: rollcall}
spec:
  selector: {app.kubernetes.io/name: rollcall}
  ports:
    - {name: http-nacos, port: 8848}
    # Not named grpc, since a mesh would then spread one connection's calls over several.
    - {name: tcp-nacos-grpc, port: 9848}
    - {name: tcp-lookup, port: 4160}
    - {name: http-lookup, port: 4161}
    - {name: http-admin, port: 4171}
    - {name: dns, port: 8600, protocol: UDP}
    - {name: tcp-dns, port: 8600}
---
# Gives each pod its name. A node is ready only once it has reached the others, so the names cannot wait for that.
apiVersion: v1
kind: Service
metadata:
  name: rollcall-peers
  labels: {app.kubernetes.io/name: rollcall}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: rollcall}
  ports:
    - {name: tcp-cluster, port: 7848}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: rollcall
  labels: {app.kubernetes.io/name: rollcall}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: rollcall}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: rollcall
  labels: {app.kubernetes.io/name: rollcall}
spec:
  serviceName: rollcall-peers
  replicas: 3
  # A new cluster is founded once all its nodes answer. Updates still go one pod at a time.
  podManagementPolicy: Parallel
  minReadySeconds: 15
  selector:
    matchLabels: {app.kubernetes.io/name: rollcall}
  template:
    metadata:
      labels: {app.kubernetes.io/name: rollcall}
    spec:
      # The 5 s of preStop, and the 20 s within which the server promises to stop.
      terminationGracePeriodSeconds: 30
      automountServiceAccountToken: false
      # They would be variables that start with ROLLCALL_, as settings do.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {app.kubernetes.io/name: rollcall}
      containers:
        - name: rollcall
          image: localhost/rollcall:0.1.0 # Replace it with the one that you built.
          env:
            - name: POD
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            - name: DOMAIN
              value: rollcall-peers.$(NAMESPACE).svc
            - name: ROLLCALL_ADVERTISE
              value: $(POD).$(DOMAIN)
            - name: ROLLCALL_PEERS
              value: rollcall-0.$(DOMAIN),rollcall-1.$(DOMAIN),rollcall-2.$(DOMAIN)
            - name: ROLLCALL_LOG_FORMAT
              value: json
            - name: ROLLCALL_CLUSTER_SECRET
              valueFrom: {secretKeyRef: {name: rollcall, key: cluster-secret}}
            - name: ROLLCALL_CLUSTER_OTHER_SECRET
              valueFrom: {secretKeyRef: {name: rollcall, key: cluster-other-secret, optional: true}}
            - name: ROLLCALL_ADMIN_PASSWORD
              valueFrom: {secretKeyRef: {name: rollcall, key: admin-password}}
          # Any other setting, such as ROLLCALL_TRUST.
          envFrom:
            - configMapRef: {name: rollcall, optional: true}
          ports:
            - {name: nacos, containerPort: 8848}
            - {name: nacos-grpc, containerPort: 9848}
            - {name: lookup-tcp, containerPort: 4160}
            - {name: lookup-http, containerPort: 4161}
            - {name: admin, containerPort: 4171}
            - {name: dns, containerPort: 8600, protocol: UDP}
            - {name: dns-tcp, containerPort: 8600}
            - {name: cluster, containerPort: 7848}
          # The admin port opens once the node has caught up, and a restart would only begin that again.
          startupProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 2
            failureThreshold: 900
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 5
            timeoutSeconds: 5
          # The Service must have dropped the pod before it asks its clients to connect elsewhere.
          lifecycle:
            preStop:
              exec: {command: [sleep, "5"]}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/rollcall}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
