"""
Run an agent on tasks, and report on the results.

    runner/    plans a run's trials, and runs them in threads or on Celery workers
    agents/    starts an agent's process for one trial; also holds the built-in model agent
    proxy/     the loopback address that keeps an agent's requests inside its session
    reports/   statistics, comparisons and exports

An agent's own process imports this package without Django, so its `__init__` files import nothing.
"""
