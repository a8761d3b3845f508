"""The only importer of `vulkan`: devices, buffers, pipelines and timed submissions."""
