"""A real Kubernetes control plane, without kubelets: nodes are plain API objects."""
