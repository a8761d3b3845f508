"""Developing in Vulkan compute. Each step here has a twin on the host, in the folder above."""
