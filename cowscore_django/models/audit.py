"""What people decided about sessions."""

__all__: list[str] = []
