"""Write a session's net into the current transaction. Rebuilds and promotions both do so."""
