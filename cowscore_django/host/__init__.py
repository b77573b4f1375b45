"""
What the host's schema means. Scoring, expectations, policies, promotion and the admin all ask here.

`conventions` imports no Django, so the scorer's core can use it. Keep this file free of imports for the same reason.
"""
