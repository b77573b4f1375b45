"""Match the rows that an attempt wrote with those that a reference or an expectation asks for."""
