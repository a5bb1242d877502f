"""The user's copy of the Terraform stages, and the packaged one that `init` copies."""
