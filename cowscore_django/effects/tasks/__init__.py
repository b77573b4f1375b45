"""Background tasks run after the view, inside the session; or are held for promotion; or are dropped."""
