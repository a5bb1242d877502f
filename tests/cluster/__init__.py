"""A package, so that its platform goes down when its last test ends."""
