"""torch modules. They map tensors to tensors, and know nothing of files, losses or devices."""
