"""Building manifests from requests and files, checking them, and creating the jobs."""
