"""Every setting that is no member's own, each declared once."""
