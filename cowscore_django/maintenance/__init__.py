"""What an operator needs: a diagnosis, and clearing up."""
