"""The two teams' workloads, run in this process or through a team's queue."""
