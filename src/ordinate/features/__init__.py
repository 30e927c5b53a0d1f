"""Inputs as the arrays that members learn from."""
