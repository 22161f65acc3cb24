# For a Kubernetes cluster. With Helm, put these keys under `config`.
listen: 127.0.0.1:19750

kubernetes:
  # As kubectl finds it: $KUBECONFIG, ~/.kube/config, or else the pod's service account.
  enabled: true
  # From outside the cluster:
  # kubeconfig: kubeconfig.yaml
  # context: production

  # Headroom and alerts are split by this node label.
  pool_label: node.kubernetes.io/instance-type

metrics:
  # A few series for each node.
  node_headroom: false
