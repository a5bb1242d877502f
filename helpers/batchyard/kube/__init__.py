"""Reaching the Kubernetes API: sign-in, retries, watches, logs and exec. It knows no teams."""
