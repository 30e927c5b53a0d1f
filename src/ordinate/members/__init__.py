"""The kinds of model that an ensemble can have. `kinds` lists them."""
