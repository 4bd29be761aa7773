"""Model files, and the upgrades that keep old ones opening."""

from doorstep.core.store.archive import FORMAT, job_of, load, save

__all__ = ["FORMAT", "job_of", "load", "save"]
