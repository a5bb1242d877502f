"""The sample data and MNIST."""
