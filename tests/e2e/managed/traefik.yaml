metadata:
  annotations:
    troupe.dev/config: "{\"http\":{\"middlewares\":{\"admin\":{\"basicAuth\":{\"usersFile\":\"/etc/troupe/users\"}}},\"routers\":{\"alive\":{\"entryPoints\":[\"troupe-probes\"],\"rule\":\"Path(`/alive`)\",\"service\":\"ping@internal\"},\"api\":{\"entryPoints\":[\"traefik\"],\"middlewares\":[\"admin\"],\"rule\":\"PathPrefix(`/api`)\",\"service\":\"api@internal\",\"tls\":{}},\"rest\":{\"entryPoints\":[\"traefik\"],\"middlewares\":[\"admin\"],\"rule\":\"PathPrefix(`/api/providers`)\",\"service\":\"rest@internal\",\"tls\":{}}}},\"tls\":{\"certificates\":[{\"certFile\":\"/etc/troupe/tls.crt\",\"keyFile\":\"/etc/troupe/tls.key\"}]}}"
    troupe.dev/keys: null
  labels:
    app.kubernetes.io/managed-by: troupe
    app.kubernetes.io/name: troupe-proxy
    gateway.networking.k8s.io/gateway-class-name: troupe
    gateway.networking.k8s.io/gateway-name: edge
spec:
  automountServiceAccountToken: false
  containers:
  - args:
    - --api
    - --api.dashboard=false
    - --providers.rest
    - --providers.file.watch=false
    - --providers.providersthrottleduration=0
    - --ping.manualrouting
    - --ping.terminatingstatuscode=200
    - --global.checknewversion=false
    - --global.sendanonymoususage=false
    - --log.format=json
    - --providers.file.filename=/etc/troupe/config.yaml
    - --entrypoints.traefik.address=:61001
    - --entrypoints.troupe-probes.address=:61002
    - --entrypoints.troupe-probes.transport.lifecycle.requestacceptgracetimeout=10s
    - --entrypoints.tcp-22.address=:22/tcp
    - --entrypoints.tcp-22.transport.lifecycle.requestacceptgracetimeout=10s
    - --entrypoints.tcp-22.transport.lifecycle.gracetimeout=30s
    - --entrypoints.tcp-22.transport.respondingtimeouts.readtimeout=0
    - --entrypoints.tcp-22.http.encodequerysemicolons=true
    - --entrypoints.udp-53.address=:53/udp
    - --entrypoints.udp-53.udp.timeout=120s
    - --entrypoints.tcp-80.address=:80/tcp
    - --entrypoints.tcp-80.transport.lifecycle.requestacceptgracetimeout=10s
    - --entrypoints.tcp-80.transport.lifecycle.gracetimeout=30s
    - --entrypoints.tcp-80.transport.respondingtimeouts.readtimeout=0
    - --entrypoints.tcp-80.http.encodequerysemicolons=true
    - --entrypoints.tcp-443.address=:443/tcp
    - --entrypoints.tcp-443.transport.lifecycle.requestacceptgracetimeout=10s
    - --entrypoints.tcp-443.transport.lifecycle.gracetimeout=30s
    - --entrypoints.tcp-443.transport.respondingtimeouts.readtimeout=0
    - --entrypoints.tcp-443.http.encodequerysemicolons=true
    - --entrypoints.tcp-853.address=:853/tcp
    - --entrypoints.tcp-853.transport.lifecycle.requestacceptgracetimeout=10s
    - --entrypoints.tcp-853.transport.lifecycle.gracetimeout=30s
    - --entrypoints.tcp-853.transport.respondingtimeouts.readtimeout=0
    - --entrypoints.tcp-853.http.encodequerysemicolons=true
    image: traefik:v3.7.23
    imagePullPolicy: IfNotPresent
    livenessProbe:
      failureThreshold: 6
      httpGet:
        path: /alive
        port: probes
        scheme: HTTP
      periodSeconds: 10
      successThreshold: 1
      timeoutSeconds: 5
    name: traefik
    ports:
    - containerPort: 22
      name: tcp-22
      protocol: TCP
    - containerPort: 53
      name: udp-53
      protocol: UDP
    - containerPort: 80
      name: tcp-80
      protocol: TCP
    - containerPort: 443
      name: tcp-443
      protocol: TCP
    - containerPort: 853
      name: tcp-853
      protocol: TCP
    - containerPort: 61001
      name: admin
      protocol: TCP
    - containerPort: 61002
      name: probes
      protocol: TCP
    readinessProbe:
      failureThreshold: 5
      httpGet:
        path: /ready
        port: probes
        scheme: HTTP
      periodSeconds: 1
      successThreshold: 1
      timeoutSeconds: 5
    resources:
      requests:
        cpu: 100m
        memory: 128Mi
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
      readOnlyRootFilesystem: true
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: FallbackToLogsOnError
    volumeMounts:
    - mountPath: /etc/troupe
      name: troupe
      readOnly: true
  dnsPolicy: ClusterFirst
  enableServiceLinks: false
  restartPolicy: Always
  schedulerName: default-scheduler
  securityContext:
    runAsGroup: 65532
    runAsNonRoot: true
    runAsUser: 65532
    seccompProfile:
      type: RuntimeDefault
    sysctls:
    - name: net.ipv4.ip_unprivileged_port_start
      value: "0"
  terminationGracePeriodSeconds: 45
  topologySpreadConstraints:
  - labelSelector:
      matchLabels:
        app.kubernetes.io/name: troupe-proxy
        gateway.networking.k8s.io/gateway-name: edge
    maxSkew: 1
    topologyKey: kubernetes.io/hostname
    whenUnsatisfiable: ScheduleAnyway
  - labelSelector:
      matchLabels:
        app.kubernetes.io/name: troupe-proxy
        gateway.networking.k8s.io/gateway-name: edge
    maxSkew: 1
    topologyKey: topology.kubernetes.io/zone
    whenUnsatisfiable: ScheduleAnyway
  volumes:
  - name: troupe
    projected:
      defaultMode: 420
      sources:
      - secret:
          name: edge-proxy
      - downwardAPI:
          items:
          - fieldRef:
              apiVersion: v1
              fieldPath: metadata.annotations['troupe.dev/config']
            path: config.yaml
---
metadata:
  annotations:
    prometheus.io/port: "61003"
    prometheus.io/scrape: "true"
    troupe.dev/config: "{\"http\":{\"middlewares\":{\"admin\":{\"basicAuth\":{\"usersFile\":\"/etc/troupe/users\"}}},\"routers\":{\"alive\":{\"entryPoints\":[\"troupe-probes\"],\"rule\":\"Path(`/alive`)\",\"service\":\"ping@internal\"},\"api\":{\"entryPoints\":[\"traefik\"],\"middlewares\":[\"admin\"],\"rule\":\"PathPrefix(`/api`)\",\"service\":\"api@internal\",\"tls\":{}},\"rest\":{\"entryPoints\":[\"traefik\"],\"middlewares\":[\"admin\"],\"rule\":\"PathPrefix(`/api/providers`)\",\"service\":\"rest@internal\",\"tls\":{}}}},\"tls\":{\"certificates\":[{\"certFile\":\"/etc/troupe/tls.crt\",\"keyFile\":\"/etc/troupe/tls.key\"}]}}"
    troupe.dev/keys: null
  labels:
    app.kubernetes.io/managed-by: troupe
    app.kubernetes.io/name: troupe-proxy
    gateway.networking.k8s.io/gateway-class-name: troupe
    gateway.networking.k8s.io/gateway-name: edge
spec:
  affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
      - labelSelector:
          matchLabels:
            app: db
        namespaceSelector: {}
        topologyKey: zone
  automountServiceAccountToken: false
  containers:
  - args:
    - --api
    - --api.dashboard=false
    - --providers.rest
    - --providers.file.watch=false
    - --providers.providersthrottleduration=0
    - --ping.manualrouting
    - --ping.terminatingstatuscode=200
    - --global.checknewversion=false
    - --global.sendanonymoususage=false
    - --log.format=json
    - --providers.file.filename=/etc/troupe/config.yaml
    - --accesslog.format=json
    - --metrics.prometheus.entrypoint=troupe-metrics
    - --entrypoints.traefik.address=:61001
    - --entrypoints.troupe-probes.address=:61002
    - --entrypoints.troupe-probes.transport.lifecycle.requestacceptgracetimeout=20s
    - --entrypoints.troupe-metrics.address=:61003
    - --entrypoints.tcp-22.address=:22/tcp
    - --entrypoints.tcp-22.transport.lifecycle.requestacceptgracetimeout=20s
    - --entrypoints.tcp-22.transport.lifecycle.gracetimeout=30s
    - --entrypoints.tcp-22.transport.respondingtimeouts.readtimeout=0
    - --entrypoints.tcp-22.http.encodequerysemicolons=true
    - --entrypoints.tcp-22.proxyprotocol.trustedips=10.0.0.0/8
    - --entrypoints.udp-53.address=:53/udp
    - --entrypoints.udp-53.udp.timeout=120s
    - --entrypoints.tcp-80.address=:80/tcp
    - --entrypoints.tcp-80.transport.lifecycle.requestacceptgracetimeout=20s
    - --entrypoints.tcp-80.transport.lifecycle.gracetimeout=30s
    - --entrypoints.tcp-80.transport.respondingtimeouts.readtimeout=0
    - --entrypoints.tcp-80.http.encodequerysemicolons=true
    - --entrypoints.tcp-80.proxyprotocol.trustedips=10.0.0.0/8
    - --entrypoints.tcp-443.address=:443/tcp
    - --entrypoints.tcp-443.transport.lifecycle.requestacceptgracetimeout=20s
    - --entrypoints.tcp-443.transport.lifecycle.gracetimeout=30s
    - --entrypoints.tcp-443.transport.respondingtimeouts.readtimeout=0
    - --entrypoints.tcp-443.http.encodequerysemicolons=true
    - --entrypoints.tcp-443.proxyprotocol.trustedips=10.0.0.0/8
    - --entrypoints.tcp-853.address=:853/tcp
    - --entrypoints.tcp-853.transport.lifecycle.requestacceptgracetimeout=20s
    - --entrypoints.tcp-853.transport.lifecycle.gracetimeout=30s
    - --entrypoints.tcp-853.transport.respondingtimeouts.readtimeout=0
    - --entrypoints.tcp-853.http.encodequerysemicolons=true
    - --entrypoints.tcp-853.proxyprotocol.trustedips=10.0.0.0/8
    image: traefik:v3.7.23
    imagePullPolicy: IfNotPresent
    livenessProbe:
      failureThreshold: 6
      httpGet:
        path: /alive
        port: probes
        scheme: HTTP
      periodSeconds: 10
      successThreshold: 1
      timeoutSeconds: 5
    name: traefik
    ports:
    - containerPort: 22
      name: tcp-22
      protocol: TCP
    - containerPort: 53
      name: udp-53
      protocol: UDP
    - containerPort: 80
      name: tcp-80
      protocol: TCP
    - containerPort: 443
      name: tcp-443
      protocol: TCP
    - containerPort: 853
      name: tcp-853
      protocol: TCP
    - containerPort: 61001
      name: admin
      protocol: TCP
    - containerPort: 61002
      name: probes
      protocol: TCP
    - containerPort: 61003
      name: metrics
      protocol: TCP
    readinessProbe:
      failureThreshold: 5
      httpGet:
        path: /ready
        port: probes
        scheme: HTTP
      periodSeconds: 1
      successThreshold: 1
      timeoutSeconds: 5
    resources:
      limits:
        memory: 1Gi
      requests:
        cpu: 500m
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
      readOnlyRootFilesystem: true
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: FallbackToLogsOnError
    volumeMounts:
    - mountPath: /etc/troupe
      name: troupe
      readOnly: true
  dnsPolicy: ClusterFirst
  enableServiceLinks: false
  nodeSelector:
    pool: edge
  priorityClassName: high
  restartPolicy: Always
  schedulerName: default-scheduler
  securityContext:
    runAsGroup: 65532
    runAsNonRoot: true
    runAsUser: 65532
    seccompProfile:
      type: RuntimeDefault
    sysctls:
    - name: net.ipv4.ip_unprivileged_port_start
      value: "0"
  terminationGracePeriodSeconds: 55
  tolerations:
  - key: edge
    operator: Exists
  topologySpreadConstraints:
  - labelSelector:
      matchLabels:
        app.kubernetes.io/name: troupe-proxy
        gateway.networking.k8s.io/gateway-name: edge
    maxSkew: 2
    topologyKey: rack
    whenUnsatisfiable: DoNotSchedule
  volumes:
  - name: troupe
    projected:
      defaultMode: 420
      sources:
      - secret:
          name: edge-proxy
      - downwardAPI:
          items:
          - fieldRef:
              apiVersion: v1
              fieldPath: metadata.annotations['troupe.dev/config']
            path: config.yaml
