"""The values and operations of the kernel language, which `tlasim.tla` exports."""
