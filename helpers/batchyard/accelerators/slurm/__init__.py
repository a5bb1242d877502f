"""Fake GPUs for Slurm: writing them, and finding why one does not show."""
