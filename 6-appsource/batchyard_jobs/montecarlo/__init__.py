"""Value at Risk and Expected Shortfall by Monte Carlo simulation, split by paths."""
