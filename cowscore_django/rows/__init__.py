"""Tables, rows and changes as plain data. Imports no Django."""
