"""Define an agent, start its process for one trial, and collect its output."""
