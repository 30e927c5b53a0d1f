"""From scores to ratings: blends, ties and cut points."""
