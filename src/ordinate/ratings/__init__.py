"""The ratings that people gave: targets, their levels, and the items that they belong to."""
