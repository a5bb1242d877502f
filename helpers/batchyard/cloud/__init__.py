"""Planning and applying the cloud stages."""
