"""From members' scores to ratings: blends, decoders and intervals."""
