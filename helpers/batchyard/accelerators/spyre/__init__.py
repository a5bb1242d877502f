"""IBM Spyre on OpenShift."""
