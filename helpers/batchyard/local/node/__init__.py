"""The agent that stands in for kubelets: it runs each pod as processes on this machine."""
