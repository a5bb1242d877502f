# No check is skipped here. Each exception stands beside its resource, with the reason.
directory: [.]
framework: [terraform, dockerfile, kubernetes, secrets]
skip-download: true
quiet: true
compact: true
