"""The demo: one chapter a job, on the simulated business."""
