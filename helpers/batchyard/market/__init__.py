"""Reading users' price and portfolio files."""
