# No check is skipped here. Each exception stands beside its resource, with the reason.
directory: [1-bootstrap, 3-fleetscope, 4-appfactory, 5-appinfra, 6-appsource]
framework: [terraform, dockerfile, kubernetes]
skip-download: true
quiet: true
compact: true
