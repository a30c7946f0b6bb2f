"""TLA kernels that follow the tilings and schedules of the published experiments."""
