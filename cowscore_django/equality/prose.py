"""Words and numbers in free text, such as an agent's answer, however it is formatted."""

import re
import unicodedata
from decimal import Decimal

Token = str | Decimal

_PLAIN = str.maketrans("‘’‚‛´ʼ“”„«»−‐‑–", "''''''\"\"\"\"\"----")  # noqa: RUF001
_LINK = re.compile(r"\[([^\[\]]{0,500})\]\([^()\s]{0,2000}\)")
_LIST_MARK = re.compile(r"^[ \t]*\d{1,3}[.)][ \t]+(?=\S)", re.MULTILINE)
_EMPHASIS = re.compile(r"[*`~\\]|(?<![^\W_])_+|(?<!_)_+(?![^\W_])")
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # scripts without spaces, where each sign counts as a word
_LETTER = rf"[^\W{_UNSPACED}]"
_TOKEN = re.compile(
    rf"""
    (?P<number>
        (?:(?<![\w)%])[-+][$€£]?)?
        (?: \d{{1,3}}(?:[,'_]\d{{3}})+ | (?<!\d\ )\d{{1,2}}(?:\ \d{{3}})+(?!-) | \d+ | (?<![\w.])(?=\.\d) ) (?:\.\d+)?
        (?!{_LETTER}|[-.:/]\d)
    )
    | {_LETTER}+ (?: (?:[-.]|(?<=\d)[:/])\d{_LETTER}* | '(?!s\b){_LETTER}+ )*  # also WEB-7, 2025-03-14 and can't
    | [^\s'"\#>|\[\]]
    """,
    re.VERBOSE,
)
_ANSWER_LINE = re.compile(r"^[\s#>-]{0,20}(?:final )?answer ?:\s*(.*)", re.MULTILINE)
_HEDGES = frozenset({"or", "to", "and", ",", "/", "-", ";"})


def _plain(text: str) -> str:
    text = _LINK.sub(r"\1", unicodedata.normalize("NFKC", text.translate(_PLAIN)).casefold())
    if len(_LIST_MARK.findall(text)) > 1:
        text = _LIST_MARK.sub("", text)
    return _EMPHASIS.sub("", text)


def _tokens(plain: str) -> list[Token]:
    return [
        Decimal(re.sub(r"[^-\d.]", "", match[0])) if match["number"] else match[0] for match in _TOKEN.finditer(plain)
    ]


def tokens(text: str) -> list[Token]:
    """Its words in lower case, its numbers and its punctuation, without Markdown and quotes."""
    return _tokens(_plain(text))


def numbers(text: str) -> list[Decimal]:
    return [token for token in tokens(text) if isinstance(token, Decimal)]


def mentions(text: str, phrase: str) -> bool:
    found, wanted = tokens(text), tokens(phrase)
    return any(found[start : start + len(wanted)] == wanted for start in range(len(found)))


def stated_number(text: str) -> Decimal | None:
    """The first number of the last `Answer:` line, unless it goes on as "3 or 4". Without one, the only number."""
    if not (lines := _ANSWER_LINE.findall(_plain(text))):
        found = set(numbers(text))
        return found.pop() if len(found) == 1 else None
    line = _tokens(lines[-1])
    places = [index for index, token in enumerate(line) if isinstance(token, Decimal)]
    if len(places) > 1 and line[places[0]] != line[places[1]]:
        between = line[places[0] + 1 : places[1]]
        if "or" in between or _HEDGES.issuperset(between):
            return None
    return Decimal(line[places[0]]) if places else None
