"""
Score a session against its task.

    inputs/      the journal, the task and the settings, as plain data
    values/      is this value right?
    matching/    which rows are right, wrong, missing or extra?
    diagnosis/   which operation is to blame, and why?
    report/      the same in sentences
    result.py    runs those steps in order
    storage/     loads the inputs and stores the result; the only part that imports Django
"""
