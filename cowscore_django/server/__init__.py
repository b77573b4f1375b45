"""
The session server: the host's project run a second time, for sessions only, so that whatever a session leaves in a
process's memory never reaches production. `forwarding` is production's side; `receiving` and `read_only` are its own.
"""
