"""A Keras model that reads handwritten digits."""
