"""`make demo`: scripted agents at work on evalsite."""
