"""The member that trains a network on histories."""
