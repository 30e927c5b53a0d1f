"""The member that fine-tunes a pretrained encoder."""
