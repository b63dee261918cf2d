# Values for Zero to JupyterHub. docs/deploying.md has the commands, which also add the Python
# files. Add your own sign-in and HTTPS, and replace whatever says `example`.

hub:
  config:
    Spawner:
      # Python in ~/.jupyter runs inside the server, where it could undo any policy.
      disable_user_config: true
  extraEnv:
    GATEWAY_URL: https://gateway.example.edu
    GATEWAY_BUDGET: "5"
    GATEWAY_PERIOD: 7d
    GATEWAY_ADMIN_KEY:
      valueFrom:
        secretKeyRef: { name: agents-gateway, key: admin-key }
    WAKE_URL: http://0.0.0.0:10102
  extraFiles:
    roles:
      mountPath: /etc/jupyter-agents/roles.py
    gateway:
      mountPath: /etc/jupyter-agents/gateway.py
    wake:
      mountPath: /etc/jupyter-agents/wake.py
    wakeService:
      mountPath: /etc/jupyter-agents/wake_service.py
  # Not in jupyterhub_config.d, where the chart's own `get_config` hides the one that they call.
  extraConfig:
    jupyter-agents: |
      load_subconfig("/etc/jupyter-agents/wake.py")
      load_subconfig("/etc/jupyter-agents/roles.py")
      load_subconfig("/etc/jupyter-agents/gateway.py")
  # Servers tell the wake service, in the Hub's pod, when their next prompt is due.
  service:
    extraPorts:
      - { name: agents-wake, port: 10102, targetPort: 10102 }
  networkPolicy:
    ingress:
      - from: [{ podSelector: { matchLabels: { component: singleuser-server } } }]
        ports: [{ port: 10102 }]
  loadRoles:
    instructor:
      groups: [instructors]
      scopes:
        - admin-ui
        - list:users
        - read:groups
        - admin:servers
        - access:servers
        - custom:agents:admin

singleuser:
  image:
    name: registry.example.edu/jupyter-agents-user
    tag: "1"
  defaultUrl: /lab
  memory:
    guarantee: 1G
    limit: 2G
  extraEnv:
    JUPYTER_AGENTS_POLICY: /etc/course/agents-policy.toml
    # The chart replaces the variables that wake.py gives to servers.
    JUPYTER_AGENTS_WAKE_URL: http://hub:10102
  storage:
    capacity: 10Gi
    # A whole folder: Kubernetes never updates a file that `extraFiles` or a `subPath` mounts, so
    # the off switch would wait for a restart.
    extraVolumes:
      agents-policy:
        name: agents-policy
        configMap: { name: agents-policy }
    extraVolumeMounts:
      agents-policy:
        name: agents-policy
        mountPath: /etc/course
        readOnly: true
  networkPolicy:
    egress:
      - to: [{ podSelector: { matchLabels: { component: hub } } }]
        ports: [{ port: 10102 }]
      # A gateway inside the cluster needs a way through too:
      # - to: [{ podSelector: { matchLabels: { app.kubernetes.io/name: litellm } } }]
      #   ports: [{ port: 4000 }]

cull:
  timeout: 3600
  maxAge: 0 # It would ignore agents that are at work.
