"""The record that a film or a picture carries: its resolved scene, its digest and its samples."""
