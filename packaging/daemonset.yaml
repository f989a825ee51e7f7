# perfstatd on every node. The namespace must allow the "privileged" Pod Security level, for hostPID and hostPath.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: perfstatd
  labels:
    app.kubernetes.io/name: perfstatd
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: perfstatd
  template:
    metadata:
      labels:
        app.kubernetes.io/name: perfstatd
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "10073"
    spec:
      # Samples of tasks outside the daemon's PID namespace have no process.
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      containers:
        - name: perfstatd
          image: perfstatd:0.1.0
          args: ["--listen", ":10073"]
          ports:
            - name: http
              containerPort: 10073
          readinessProbe:
            httpGet:
              path: /healthz
              port: http
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            initialDelaySeconds: 30
          resources:
            requests:
              cpu: 20m
              memory: 128Mi
            limits:
              memory: 512Mi
          securityContext:
            # Kubernetes hands capabilities to root alone. The daemon gives both up, and the opener keeps them.
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile:
              type: RuntimeDefault
            # The default profile forbids reading the mappings of tasks outside it.
            appArmorProfile:
              type: Unconfined
            capabilities:
              drop: [ALL]
              # Add SYS_ADMIN on nodes with kernel.perf_event_paranoid above 2.
              add:
                - PERFMON             # counting and sampling whole CPUs
                - BPF                 # rows for pods, and probes
                - SETUID              # giving up root
                - SETGID
                - SYS_PTRACE          # function names: other users' mappings,
                - DAC_READ_SEARCH     # the files behind them,
                - CHECKPOINT_RESTORE  # also once those are deleted,
                - SYSLOG              # and the kernel's symbols
          volumeMounts:
            - {name: configuration, mountPath: /etc/perfstatd/perfstatd.conf.d, readOnly: true}
            - {name: cgroups, mountPath: /host/cgroup, readOnly: true}
            - {name: tracing, mountPath: /sys/kernel/tracing, readOnly: true}
            - {name: run, mountPath: /run/perfstatd}
            - {name: state, mountPath: /var/lib/perfstatd}
      volumes:
        - name: configuration
          configMap: {name: perfstatd, optional: true}
        - name: cgroups
          hostPath: {path: /sys/fs/cgroup, type: Directory}
        - name: tracing
          hostPath: {path: /sys/kernel/tracing, type: Directory}
        - name: run
          emptyDir: {medium: Memory, sizeLimit: 4Mi}
        - name: state
          emptyDir: {sizeLimit: 4Mi}
