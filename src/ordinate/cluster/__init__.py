"""The units of work of a fit or a prediction, mapped over a Ray cluster."""
