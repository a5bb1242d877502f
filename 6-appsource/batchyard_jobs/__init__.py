"""What the teams run. Each job reads one store and writes another."""
