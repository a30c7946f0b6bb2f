"""The host API: tensors over host arrays, compilation and launches."""
