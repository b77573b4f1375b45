"""Compare outcomes, and judge operations. Plain Python over plain data: imports no Django."""
