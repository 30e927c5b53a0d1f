"""The run folder and the model folder."""
