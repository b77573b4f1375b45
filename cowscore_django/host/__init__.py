"""What the host's schema means. Scoring, expectations, policies, promotion and the admin all ask here."""
