def within_a_point(expected, actual):
    return None not in (expected, actual) and abs(expected - actual) <= 1


def requests(session, score):
    return session.operation_count
