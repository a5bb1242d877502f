"""The local platform: a real control plane and real Kueue, with stand-in nodes."""
