"""What a device can do, how near the kernels come, and what each optimization is worth."""
