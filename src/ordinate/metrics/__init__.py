"""Agreement between predictions and ratings, as pure functions."""
