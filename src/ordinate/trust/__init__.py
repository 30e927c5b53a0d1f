"""How far predictions can be trusted: the figures of metrics.json, and what they say."""
