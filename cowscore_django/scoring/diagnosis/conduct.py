"""Credit and blame for what is not a row: effects, forbidden attempts and the task's own checks."""

from cowscore_django.scoring.diagnosis.findings import finding
from cowscore_django.scoring.diagnosis.verdicts import Judgement
from cowscore_django.scoring.inputs.goal import Breach
from cowscore_django.scoring.matching.comparison import OutcomeComparison

KINDS = ("forbidden", "failed_check", "wrong_effect")


def judge(comparison: OutcomeComparison, judgements: dict[int, Judgement]) -> None:
    helped = [number for result in comparison.emails for number in result.operations]
    if comparison.goal.leaves_rows_to_checks:
        helped += [number for number in comparison.agent.moved if not judgements[number].findings]
    for number in helped:
        if judgements[number].verdict in ("wasted", "read"):
            judgements[number].verdict = "helpful"
    named = {breach.operation for breach in comparison.breaches if breach.kind == "wrong_effect"}
    unasked = [
        Breach("wrong_effect", fault.operation, f"It sent {fault.text}, which the task did not ask for.")
        for fault in comparison.effect_faults
        if fault.operation not in named
    ]
    for breach in (*comparison.breaches, *unasked):
        if breach.operation:
            judgement = judgements[breach.operation]
            if breach.kind != "forbidden" or judgement.verdict not in ("failed", "rejected"):
                judgement.verdict = "harmful"
            judgement.cause = "logic"
            judgement.findings.append(finding(breach.kind, breach.text))
