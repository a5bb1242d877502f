"""The models, which make scenarios of returns and know nothing of positions."""
