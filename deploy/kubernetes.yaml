# Two nodes on a Redis of yours. No pod starts until the Secret and the ConfigMap exist:
# docs/deployment.md has the commands that make them.

apiVersion: apps/v1
kind: Deployment
metadata:
  name: tokenweir
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: tokenweir }
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  template:
    metadata:
      labels: { app.kubernetes.io/name: tokenweir }
    spec:
      automountServiceAccountToken: false
      # Kubernetes would set variables that begin with TOKENWEIR_.
      enableServiceLinks: false
      # A node may take 5 s to turn callers away, 20 s to answer them and 5 s to catch up with Redis.
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: tokenweir }
      containers:
        - name: tokenweir
          # Name the image that you have built and pushed. This one is at no registry.
          image: registry.invalid/tokenweir:0.1.0
          args: ["serve"]
          env:
            - { name: TOKENWEIR_CONFIG, value: "/etc/tokenweir/policy.json" }
            - { name: TOKENWEIR_LISTEN, value: "0.0.0.0:8700" }
            # Only `kubectl port-forward` reaches this.
            - { name: TOKENWEIR_ADMIN_LISTEN, value: "127.0.0.1:8701" }
            # With these two, a node stays within its memory limit.
            - { name: TOKENWEIR_MAX_KEYS, value: "1000000" }
            - { name: TOKENWEIR_MAX_IN_FLIGHT, value: "64MiB" }
            - name: TOKENWEIR_STORE
              valueFrom: { secretKeyRef: { name: tokenweir, key: store } }
            - name: TOKENWEIR_API_TOKEN
              valueFrom: { secretKeyRef: { name: tokenweir, key: api-token } }
            - name: TOKENWEIR_ADMIN_TOKEN
              valueFrom: { secretKeyRef: { name: tokenweir, key: admin-token } }
          ports:
            - { name: http, containerPort: 8700 }
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 2
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            initialDelaySeconds: 15
            timeoutSeconds: 5
          resources:
            requests: { cpu: 500m, memory: 1Gi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            # Without `subPath`, so that a changed ConfigMap reaches running nodes.
            - { name: config, mountPath: /etc/tokenweir, readOnly: true }
      volumes:
        - name: config
          configMap: { name: tokenweir }
---
apiVersion: v1
kind: Service
metadata:
  name: tokenweir
spec:
  selector: { app.kubernetes.io/name: tokenweir }
  ports:
    - { name: http, port: 8700, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tokenweir
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: tokenweir }
---
# Callers and Prometheus get in from this namespace, and from those with the label below.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: tokenweir
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: tokenweir }
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {}
        - namespaceSelector:
            matchLabels: { tokenweir-caller: "true" }
      ports:
        - { port: http }
