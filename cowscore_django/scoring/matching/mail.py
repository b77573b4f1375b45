"""E-mail, against a task's `email` expectations."""

from dataclasses import dataclass, field

from cowscore_django.scoring.inputs.goal import Breach, Goal, MailExpectation
from cowscore_django.scoring.inputs.outcome import Outcome
from cowscore_django.scoring.matching.quotas import share


@dataclass
class MailResult:
    expectation: MailExpectation
    operations: list[int] = field(default_factory=list)  # for each e-mail that counts, the one that sent it
    surplus: int = 0

    @property
    def met(self) -> bool:
        return not self.surplus and len(self.operations) >= self.expectation.minimum

    def as_json(self) -> dict[str, object]:
        right, missing = len(self.operations), max(self.expectation.minimum - len(self.operations), 0)
        detail = f"{right} e-mail{'s' * (right != 1)} right" + f", {missing} missing" * bool(missing)
        detail += f", {self.surplus} too many" * bool(self.surplus)
        return {"name": self.expectation.name, "met": self.met, "detail": f"{detail}."}


def match_mail(goal: Goal, agent: Outcome) -> tuple[list[MailResult], list[Breach]]:
    """
    Another e-mail is a fault only if sending was all that its operation did. One that went along with a change is the
    host's own notice.
    """
    results = [MailResult(expectation) for expectation in goal.emails]
    if not results:
        return [], []
    places = {result.expectation.name: index for index, result in enumerate(results)}
    fits = {index: tuple(places[name] for name in mail.fits) for index, mail in enumerate(goal.sent)}
    chosen = share(fits, [(each.minimum, len(fits) if each.maximum is None else each.maximum) for each in goal.emails])
    for index, place in chosen.items():
        results[place].operations.append(goal.sent[index].operation)
    short = {result.expectation.name: result.expectation.minimum - len(result.operations) for result in results}
    breaches = []
    for mail in (mail for index, mail in enumerate(goal.sent) if index not in chosen):
        if mail.fits:
            results[places[mail.fits[0]]].surplus += 1
            why = f'which is one too many for "{mail.fits[0]}"'
        elif meant := next((name for name in mail.nearly if short[name] > 0), None):
            short[meant] -= 1
            why = f"but {mail.nearly[meant]}"
        elif mail.allowed or mail.operation in agent.wrote:
            continue
        else:
            why = "which the task did not ask for"
        breaches.append(Breach("wrong_effect", mail.operation, f"It sent {mail.text}, {why}."))
    missing = (each for each in goal.emails if short[each.name] > 0)
    return results, breaches + [Breach("wrong_effect", None, f"Missing: an e-mail with {m.wanted}.") for m in missing]
