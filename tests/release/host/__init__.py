"""
evalsite, with a few more kinds of effect, and with settings that are the same wherever it runs.

The dumps name this package's modules, classes and functions, as a real host's data would. Do not rename them.
"""
