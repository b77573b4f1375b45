"""A host with what evalsite lacks: triggers, a cycle of foreign keys, a generic key, and a rule kept only in code."""
