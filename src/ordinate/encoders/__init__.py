"""Pretrained encoders: fetching them, tokenising for them, and running them fast."""
