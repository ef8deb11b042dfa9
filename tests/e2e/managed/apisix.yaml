metadata:
  annotations:
    troupe.dev/config: "{\"apisix\":{\"enable_control\":false,\"enable_ipv6\":false,\"node_listen\":[{\"port\":80},{\"ip\":\"127.0.0.1\",\"port\":61004}],\"proxy_mode\":\"http&stream\",\"ssl\":{\"fallback_sni\":\"default.invalid\",\"listen\":[{\"port\":443},{\"ip\":\"127.0.0.1\",\"port\":61005}]},\"status\":{\"ip\":\"0.0.0.0\",\"port\":61002},\"stream_proxy\":{\"tcp\":[{\"addr\":22,\"proxy_protocol\":false,\"tls\":false},{\"addr\":853,\"proxy_protocol\":false,\"tls\":true}],\"udp\":[53]},\"trusted_addresses\":[\"255.255.255.255\"]},\"deployment\":{\"admin\":{\"admin_api_mtls\":{\"admin_ssl_cert\":\"/etc/troupe/tls.crt\",\"admin_ssl_cert_key\":\"/etc/troupe/tls.key\"},\"admin_key\":[{\"key\":\"@TOKEN@\",\"name\":\"troupe\",\"role\":\"admin\"}],\"admin_listen\":{\"ip\":\"0.0.0.0\",\"port\":61001},\"allow_admin\":[\"0.0.0.0/0\"],\"enable_admin_cors\":false,\"enable_admin_ui\":false,\"https_admin\":true},\"role\":\"traditional\",\"role_traditional\":{\"config_provider\":\"yaml\"}},\"nginx_config\":{\"http\":{\"enable_access_log\":false,\"real_ip_from\":[\"255.255.255.255\"],\"real_ip_header\":\"X-Forwarded-For\",\"real_ip_recursive\":\"on\"},\"http_server_configuration_snippet\":\"\",\"stream\":{\"enable_access_log\":false,\"real_ip_from\":[\"255.255.255.255\"]},\"worker_shutdown_timeout\":\"30s\"},\"plugin_attr\":{\"prometheus\":{\"enable_export_server\":false,\"export_addr\":{\"ip\":\"0.0.0.0\",\"port\":61003},\"export_uri\":\"/metrics\"}}}"
    troupe.dev/keys: null
  labels:
    app.kubernetes.io/managed-by: troupe
    app.kubernetes.io/name: troupe-proxy
    gateway.networking.k8s.io/gateway-class-name: troupe
    gateway.networking.k8s.io/gateway-name: edge
spec:
  automountServiceAccountToken: false
  containers:
  - command:
    - sh
    - -c
    - "sed \"s/@TOKEN@/$$(cat /etc/troupe/token)/\" /etc/troupe/config.yaml >/usr/local/apisix/conf/config.yaml && export APISIX_WORKER_PROCESSES=$$((CPUS > 2 ? CPUS : 2)) && exec /docker-entrypoint.sh docker-start"
    env:
    - name: CPUS
      valueFrom:
        resourceFieldRef:
          divisor: "1"
          resource: requests.cpu
    image: apache/apisix:3.18.0-debian
    imagePullPolicy: IfNotPresent
    lifecycle:
      preStop:
        exec:
          command:
          - sleep
          - "10"
    livenessProbe:
      failureThreshold: 6
      httpGet:
        path: /status
        port: probes
        scheme: HTTP
      periodSeconds: 10
      successThreshold: 1
      timeoutSeconds: 5
    name: apisix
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
        path: /status/ready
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
    runAsGroup: 636
    runAsNonRoot: true
    runAsUser: 636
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
    troupe.dev/config: "{\"apisix\":{\"enable_control\":false,\"enable_ipv6\":false,\"node_listen\":[{\"ip\":\"127.0.0.1\",\"port\":61004}],\"proxy_mode\":\"http&stream\",\"ssl\":{\"fallback_sni\":\"default.invalid\",\"listen\":[{\"ip\":\"127.0.0.1\",\"port\":61005}]},\"status\":{\"ip\":\"0.0.0.0\",\"port\":61002},\"stream_proxy\":{\"tcp\":[{\"addr\":22,\"proxy_protocol\":true,\"tls\":false},{\"addr\":853,\"proxy_protocol\":true,\"tls\":true}],\"udp\":[53]},\"trusted_addresses\":[\"10.0.0.0/8\"]},\"deployment\":{\"admin\":{\"admin_api_mtls\":{\"admin_ssl_cert\":\"/etc/troupe/tls.crt\",\"admin_ssl_cert_key\":\"/etc/troupe/tls.key\"},\"admin_key\":[{\"key\":\"@TOKEN@\",\"name\":\"troupe\",\"role\":\"admin\"}],\"admin_listen\":{\"ip\":\"0.0.0.0\",\"port\":61001},\"allow_admin\":[\"0.0.0.0/0\"],\"enable_admin_cors\":false,\"enable_admin_ui\":false,\"https_admin\":true},\"role\":\"traditional\",\"role_traditional\":{\"config_provider\":\"yaml\"}},\"nginx_config\":{\"http\":{\"enable_access_log\":true,\"real_ip_from\":[\"10.0.0.0/8\"],\"real_ip_header\":\"proxy_protocol\",\"real_ip_recursive\":\"on\"},\"http_server_configuration_snippet\":\"listen 80 proxy_protocol;listen 443 ssl proxy_protocol;\",\"stream\":{\"enable_access_log\":true,\"real_ip_from\":[\"10.0.0.0/8\"]},\"worker_shutdown_timeout\":\"30s\"},\"plugin_attr\":{\"prometheus\":{\"enable_export_server\":true,\"export_addr\":{\"ip\":\"0.0.0.0\",\"port\":61003},\"export_uri\":\"/metrics\"}}}"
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
  - command:
    - sh
    - -c
    - "sed \"s/@TOKEN@/$$(cat /etc/troupe/token)/\" /etc/troupe/config.yaml >/usr/local/apisix/conf/config.yaml && export APISIX_WORKER_PROCESSES=$$((CPUS > 2 ? CPUS : 2)) && exec /docker-entrypoint.sh docker-start"
    env:
    - name: CPUS
      valueFrom:
        resourceFieldRef:
          divisor: "1"
          resource: requests.cpu
    image: apache/apisix:3.18.0-debian
    imagePullPolicy: IfNotPresent
    lifecycle:
      preStop:
        exec:
          command:
          - sleep
          - "20"
    livenessProbe:
      failureThreshold: 6
      httpGet:
        path: /status
        port: probes
        scheme: HTTP
      periodSeconds: 10
      successThreshold: 1
      timeoutSeconds: 5
    name: apisix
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
        path: /status/ready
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
    runAsGroup: 636
    runAsNonRoot: true
    runAsUser: 636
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
