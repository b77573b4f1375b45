"""The held transaction: a cache of the journal that never commits, and gives way to production."""
