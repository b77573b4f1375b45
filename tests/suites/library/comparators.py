def always(expected, actual):
    return True


def within_one(expected, actual):
    return abs((expected or 0) - (actual or 0)) <= 1


def same_hour(expected, actual):
    return actual is not None and expected[:13] == actual[:13]


def no_answer(expected, actual):
    pass
