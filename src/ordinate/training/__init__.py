"""The one training loop, for any network."""
