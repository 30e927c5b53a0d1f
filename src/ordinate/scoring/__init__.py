"""How far any predictions agree with people."""
