"""Read the host's SQL just far enough to refuse what a session cannot hold, and to tell plain reads from the rest."""

import re
from dataclasses import dataclass
from functools import lru_cache

from cowscore_django.errors import Unsupported

_OPAQUE = re.compile(
    r"""(?P<name>"(?:[^"]+|"")*")|(?<![\w$])[eE]'(?:[^'\\]+|\\.|'')*'|'[^']*'"""
    r"|(?<![\w$])(?P<tag>\$(?:[^\W\d]\w*)?\$).*?(?P=tag)|(?P<comment>--[^\n\r]*)|(?P<block>/\*)",
    re.DOTALL,
)
_CALL = re.compile(r"([\w$]+)\s*\(")
_NOT_ONLY_READING = re.compile(r"\b(insert|update|delete|merge|into|share)\b")
_SET = re.compile(r"\s*(?:re)?set\s+(local\s+|session\s+(?!authorization|characteristics))?(time\s+zone|[\w.]+)")
_SET_CONFIG = re.compile(
    r"""set_config\s*\(\s*'([\w.]+)'[^,]*,(?:'[^']*'|[^'()]|\((?:'[^']*'|[^'()])*\))*?,\s*'?(\w+)'?[:\w\s]*\)""",
    re.IGNORECASE,
)


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_QUERIES = frozenset({"select", "with", "values", "table", "show"})
_OTHERS = _words("""
    insert update delete merge copy explain call do lock notify declare fetch move close prepare execute deallocate
    set reset savepoint release
""")
_TRANSACTION = frozenset({"begin", "start", "commit", "end", "abort", "rollback"})
# Keywords that a parenthesis can follow, and functions known to write nothing. Anything else might write.
_HARMLESS = _words("""
    select from where and or not in on as by any all some exists join using over filter within group having union
    intersect except distinct case when then else values array row cast lateral like ilike between is limit offset
    materialized count sum avg min max coalesce nullif greatest least upper lower length trim concat substring replace
    extract date_trunc now statement_timestamp abs round floor ceiling array_agg string_agg jsonb_agg json_agg
    jsonb_build_object json_build_object row_number rank dense_rank unnest to_char to_tsvector to_tsquery
    plainto_tsquery ts_rank varchar numeric decimal bool_or bool_and
""")
_OURS = re.compile(
    r"cowscore\.|(default_)?transaction_read_only$|session_replication_role$|application_name$"
    r"|idle_in_transaction_session_timeout$|all$|session$"
)


@dataclass(frozen=True, slots=True)
class SqlTraits:
    reads_only: bool = True
    savepoints: int = 0
    locks_tables: bool = False
    local_settings: tuple[str, ...] = ()
    needs_values: bool = False  # it calls set_config(): classify it again with its parameters filled in
    rolls_back: bool = False  # to a savepoint
    bulky: bool = False  # psycopg may take long to quote its values
    skipped: bool = False  # only chooses an isolation level, which a savepoint cannot have


def classify(sql: str) -> SqlTraits:
    return _classify_cached(sql) if len(sql) < 20_000 else _classify(sql)


def _classify(sql: str) -> SqlTraits:
    bare, lowered = _bare(sql), sql.lower()
    reads_only, savepoints, locks_tables, rolls_back, local = True, 0, False, False, []
    for statement in bare.split(";"):
        words = re.findall(r"[\w$.]+", statement[:300] if statement[:300].strip() else statement)
        if not words:
            continue
        _refuse(words, statement, lowered)
        verb = words[0]
        reads_only &= verb in _QUERIES and not _NOT_ONLY_READING.search(statement)
        reads_only = reads_only and _HARMLESS.issuperset(_CALL.findall(statement))
        savepoints += verb == "savepoint"
        locks_tables |= verb == "lock"
        rolls_back |= verb == "rollback"
        if words[:4] == ["set", "transaction", "isolation", "level"] and bare.strip(" \n;") == statement.strip():
            return SqlTraits(skipped=True)
        if setting := _SET.match(statement.replace("_q_", "")):
            name = "timezone" if setting[2].startswith("time ") else setting[2]
            _refuse_setting(name)
            if (setting[1] or "").startswith("local") and name not in ("constraints", "transaction"):
                local.append(name)
    sets_config = "set_config" in bare
    for name, is_local in _SET_CONFIG.findall(sql) if sets_config else ():
        _refuse_setting(name.lower())
        if is_local.lower() not in ("false", "f"):
            local.append(name)
    return SqlTraits(
        reads_only, savepoints, locks_tables, tuple(local), needs_values=sets_config, rolls_back=rolls_back
    )


_classify_cached = lru_cache(maxsize=512)(_classify)


def _bare(sql: str) -> str:
    """In lower case, without comments or strings, and with quoted names made into words that are no keyword."""
    parts, position = [], 0
    while match := _OPAQUE.search(sql, position):
        parts.append(sql[position : match.start()])
        position = match.end()
        if match["block"]:
            depth = 1  # PostgreSQL's comments nest
            for mark in re.compile(r"/\*|\*/|$").finditer(sql, position):
                depth += 1 if mark[0] == "/*" else -1
                position = mark.end()
                if not depth:
                    break
        parts.append("_q_" + re.sub(r"[^\w.]", "_", match["name"][1:-1]) if match["name"] else " ")
    return ("".join(parts) + sql[position:]).lower()


def _refuse(words: list[str], statement: str, whole: str) -> None:
    verb = words[0]
    to_savepoint = verb == "rollback" and "to" in words[1:3]
    if (verb in _TRANSACTION and not to_savepoint) or words[:2] == ["prepare", "transaction"]:
        raise Unsupported(f"{verb.upper()} in raw SQL cannot run in a session. Use django.db.transaction instead.")
    if verb not in _QUERIES and verb not in _OTHERS and not to_savepoint:
        raise Unsupported(f"{verb.upper()} cannot run in a session, which holds changes to rows only.")
    named = verb in ("close", "deallocate", "savepoint", "release", "rollback")
    if named and any(word == "all" or "cowscore" in word for word in words[1:]):
        raise Unsupported(f"This {verb.upper()} would remove the guards that keep a session from committing.")
    if re.search(r"setval\"?\s*\(", whole if verb == "do" else statement):
        raise Unsupported("setval() cannot run in a session: PostgreSQL never rolls a sequence back.")


def _refuse_setting(name: str) -> None:
    if _OURS.match(name):
        raise Unsupported(f"A session cannot set or reset {name!r}: its isolation depends on it.")
