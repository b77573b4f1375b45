"""Plan the trials of a run, hand them to threads or Celery workers, and record how each ended."""
