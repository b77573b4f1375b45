"""Turn a task's Django lookups into typed values and ORM conditions."""
