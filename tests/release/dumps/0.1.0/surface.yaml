# The public surface of cowscore-django 0.1.0. Every fact here must still hold; a later release may add more.
# tests/release/probe.py finds the facts, and says what each section means.
functions:
  cowscore_django.open_session: [requires nothing, '1:task=None', '2:role=''agent''', '3:agent=''''']
  cowscore_django.operation: [requires session, '1:session', '2:label=''''']
  cowscore_django.current_session: [requires nothing]
  cowscore_django.finish_session: [requires session, '1:session', '2:answer=None']
  cowscore_django.score_session: [requires session, '1:session']
  cowscore_django.promote_session: [requires session, '1:session', '2:operations=None', '3:dry_run=False', '4:by=None',
    comment='', force=False]
  cowscore_django.admin.register: [requires site, '1:site']
  cowscore_django.promotion.release_pending: [requires nothing]
  cowscore_django.middleware.AgentSessionMiddleware: [requires get_response, '1:get_response']
errors:
  cowscore_django.errors.CowscoreError: [400 bad_request]
  cowscore_django.errors.BadRequest: [400 bad_request, is a CowscoreError]
  cowscore_django.errors.TaskError: [400 bad_request, is a CowscoreError]
  cowscore_django.errors.BadKey: [401 bad_key, is a CowscoreError]
  cowscore_django.errors.Rejected: [403 rejected, is a CowscoreError]
  cowscore_django.errors.SessionRequired: [403 session_required, is a CowscoreError]
  cowscore_django.errors.OffLimits: [403 off_limits, is a CowscoreError]
  cowscore_django.errors.UnknownSession: [404 unknown_session, is a CowscoreError]
  cowscore_django.errors.UnknownTask: [404 unknown_task, is a CowscoreError]
  cowscore_django.errors.NotOpen: [409 not_open, is a CowscoreError]
  cowscore_django.errors.Conflict: [409 conflict, is a CowscoreError]
  cowscore_django.errors.OverLimit: [413 over_limit, is a CowscoreError]
  cowscore_django.errors.Unsupported: [501 unsupported, is a CowscoreError, is a DatabaseError]
  cowscore_django.errors.Disabled: [503 disabled, is a CowscoreError]
  cowscore_django.errors.Busy: [503 busy, is a CowscoreError]
  cowscore_django.promotion.Refused: [409 conflict, is a CowscoreError, is a Conflict]
other_imports:
  cowscore_django.presets.plane.settings: [PRESET=plane, first middleware cowscore_django.middleware.AgentSessionMiddleware,
    installs cowscore_django, allows X-Agent-Session-Id, allows X-Operation-Id]
  cowscore_django.admin.register: [cowscore.auditentry, cowscore.review, cowscore.run, cowscore.session, cowscore.task]
  cowscore_django.models.AuditEntry: [cowscore.AuditEntry, objects, at, event, agent]
commands:
  adopt: [requires 1 positional, takes one at 1, --json, --task=, --retire, --draft]
  check: [requires 0 positional, takes many at 1, --json, --task=, --task repeats, --base-url=, --header=, --header
      repeats, --keep]
  compare: [requires 2 positional, takes one at 1, takes one at 2, --json]
  discard: [requires 1 positional, takes one at 1, --json]
  doctor: [requires 0 positional, --json]
  finish: [requires 1 positional, takes one at 1, --json, --answer=]
  list: [requires 0 positional, --json, --task=, --agent=, --status=, --status open, --status finished, --status
      scored, --status errored, --status conflicted, --status expired, --status promoted, --status discarded, --limit=]
  load: [requires 1 positional, takes many at 1, --json]
  open: [requires 0 positional, --json, --task=, --reference, --agent=]
  promote: [requires 1 positional, takes one at 1, --json, --operations=, --dry-run, --by=, --comment=, --force]
  prune: [requires 0 positional, --json, --days=, --days=30, --dry-run]
  report: [requires 1 positional, takes one at 1, --json, --format=, --format=table, --format table, --format csv,
    --format jsonl, --format html, --format junit, --per=, --per trial, --per operation, --output=]
  run: [requires 0 positional --label, --json, --label=, --base-url=, --agent=, --header=, --header repeats, --task=,
    --task repeats, --tag=, --tag repeats, --trials=, --concurrency=, --concurrency=4, --timeout=, --fail-under=,
    --junit=, --resume, --retry-errors, --celery, --queue=, --model=, --model-url=, --max-calls=, --system-prompt=,
    --schema=]
  schema: [requires 0 positional, --json]
  score: [requires 0 positional, takes many at 1, --json, --current-settings]
  show: [requires 1 positional, takes one at 1, --json]
  uninstall: [requires 0 positional, --json, --keep-journal, --noinput, --no-input, --yes]
celery_tasks:
  cowscore.run_trial: [requires trial_id ticket, '1:trial_id', '2:ticket']
  cowscore.score: [requires session_id, '1:session_id']
settings_keys:
  ENABLED: [accepted]
  API_KEY: [accepted]
  URL_PREFIX: [accepted]
  DATABASE: [accepted]
  HOLD_SECONDS: [accepted, documented default 30]
  POOL_SIZE: [accepted, documented default 8]
  LIMITS: [accepted]
  REQUIRE_SESSION: [accepted]
  IGNORE: [accepted]
  TRANSIENT: [accepted]
  REDACT: [accepted]
  SOFT_DELETE: [accepted]
  EFFECTS: [accepted]
  POLICIES: [accepted]
  UNIQUE: [accepted]
  PROMOTION_CHECKS: [accepted]
  AUTO_PROMOTE: [accepted]
  COMPARATORS: [accepted]
  SCORERS: [accepted]
  WEIGHTS: [accepted]
  AGENTS: [accepted]
  PRESET: [accepted]
system_checks:
  no dict: [cowscore.E001]
  unknown key: [cowscore.E002]
  bad value: [cowscore.E003]
  selects nothing: [cowscore.E004]
  does not import: [cowscore.E005]
  no middleware: [cowscore.E006]
  middleware not first: [cowscore.W001]
  rule's shape: [cowscore.E101]
  rule's model: [cowscore.E102]
  rule's field: [cowscore.E103]
defaults:
  ENABLED: [a session answers 200]
  API_KEY: [the API answers 401]
  REQUIRE_SESSION: [no session answers 200]
  LIMITS hours: ['24']
  LIMITS rows: [201 at 9999, 413 at 10000]
  LIMITS operations: [201 at 1999, 413 at 2000]
  LIMITS megabytes: [201 at 99000000, 413 at 105000000]
  cowscore run: [1 trial, timeout 600]
http:
  POST /_cowscore/api/sessions: [status 201]
  X-Agent-Session-Id: [status 200, header X-Agent-Session-Id]
  /_cowscore/s/<id>/: [status 200, header X-Agent-Session-Id]
  GET /_cowscore/api/sessions/<id>: [status 200]
  a policy rejects: [status 403, header X-Agent-Session-Id, X-Cowscore-Error rejected, error rejected, key error,
    key detail]
  our API in a session: [status 403, X-Cowscore-Error off_limits, error off_limits, key error, key detail]
  POST /_cowscore/api/sessions/<id>/finish: [status 200]
  a closed session: [status 409, header X-Agent-Session-Id, X-Cowscore-Error not_open, error not_open, key error,
    key detail]
  a malformed id: [status 400, X-Cowscore-Error bad_request, error bad_request, key error, key detail]
  an unknown session: [status 404, header X-Agent-Session-Id, X-Cowscore-Error unknown_session, error unknown_session,
    key error, key detail]
  an unknown task: [status 404, X-Cowscore-Error unknown_task, error unknown_task, key error, key detail]
  a wrong key: [status 401, X-Cowscore-Error bad_key, error bad_key, key error, key detail]
  ENABLED is false: [status 503, header X-Agent-Session-Id, X-Cowscore-Error disabled, error disabled, key error,
    key detail]
  REQUIRE_SESSION: [status 403, X-Cowscore-Error session_required, error session_required, key error, key detail]
  URL_PREFIX: [status 200]
  X-Operation-Id: [label mine]
permissions:
  cowscore: [change_reference, delete_run, delete_session, delete_task, promote_session, view_auditentry, view_run,
    view_session, view_task]
signals:
  cowscore_django.signals.session_scored: [score, session]
  cowscore_django.signals.session_awaits_review: [reason, session]
  cowscore_django.signals.session_promoted: [by, operations, session]
objects:
  a rule's operation: [changes, effects, method, path, label, number, actor, session_id, session]
  a rule's change: [model, table, action, key, before, after]
  a check's promotion: [changes, session, operations, dry_run]
  a check's change: [model, table, action, key, before, after]
  Refused.promotion: [conflicts, missing]
  session: [pk, id, status, operation_count]
  score: [passed, overall, structure, content, precision, recall, f1, efficiency, matched, missing, extra, wrong,
    first_wrong, feedback]
  promotion: [operations, status, summary, changes, effects, remaining, unreleased]
pytest_fixtures:
  cowscore_run: [requires agent, '1:agent', '*args', load=None, tags=(), headers=None, trials=1, concurrency=1,
    timeout=600.0]
  cowscore_run's result: [trials, passed, errors, pass_rate, overall]
json_keys:
  session: [id, status, reason, role, task, agent, created_at, finished_at, prompt, answer, operations, score]
  session.operations[]: [number, method, path, query, status_code, rulings, label, error, decision, promoted, changes,
    effects, score]
  session.operations[].score: [verdict, cause, structure, content, utility, running, findings, recovery, impact]
  session.operations[].score.findings[]: [kind, text, fields, status, after, expectation, rows, model, rules, action]
  session.operations[].score.impact: [rows, users, weighted, harm]
  session.operations[].changes[]: [table, model, action, key, before, after, task]
  session.operations[].effects[]: [kind, state, summary, detail]
  session.operations[].effects[].detail: [reason, arguments, cache, action, cc, to, bcc, body, from, subject, attachments,
    name, size, eta, url, method]
  session.operations[].rulings[]: [rule, reason, decision]
  session.score: [passed, overall, structure, content, precision, recall, f1, efficiency, matched, wrong, missing,
    extra, feedback, first_wrong, answer_ok, expectations, stale, warnings, diagnosis, custom, reference]
  session.score.expectations[]: [met, name, detail]
  session.score.diagnosis: [order, reads, errors, impact, integrity]
  session.score.diagnosis.order[]: [after, operation, expectation]
  session.score.diagnosis.reads: [empty, total, gave_up, repeated]
  session.score.diagnosis.errors: [failed, gave_up, repeated, recovered]
  session.score.diagnosis.impact: [harm, rows, users, worst, weighted]
  load: [tasks]
  load.tasks[]: [slug, action, source]
  check: [ok, tasks]
  check.tasks[]: [task, ok, ignore, problems, warnings]
  list[]: [id, status, reason, role, task, agent, created_at, finished_at, operation_count, score]
  list[].score: [passed, overall]
  score[]: [id, status, score]
  score[].score: [passed, overall, structure, content, precision, recall, f1, efficiency, matched, wrong, missing,
    extra, feedback, first_wrong, answer_ok, expectations, stale, warnings, diagnosis, custom, reference]
  score[].score.diagnosis: [reads, errors, integrity, order, impact]
  score[].score.diagnosis.reads: [total, repeated, empty, gave_up]
  score[].score.diagnosis.errors: [failed, recovered, repeated, gave_up]
  score[].score.diagnosis.impact: [rows, users, weighted, harm, worst]
  adopt: [session, task, used, flags, stale]
  adopt --draft: [draft]
  adopt --retire: [session, retired]
  promote --dry-run: [session, operations, dry_run, status, summary, changes, effects, conflicts, missing, remaining,
    unreleased]
  promote --dry-run.changes[]: [table, model, action, key, before, after]
  promote --dry-run.effects[]: [operation, kind, summary, release]
  report: [label, agent, tasks, trials, passed, failed, crashed, timed_out, errors, pending, pass_rate, pass_k,
    pass_at_k, means, intervals, seconds, input_tokens, output_tokens, results, endpoints, empty_discoveries]
  report.means: [overall, structure, content, precision, recall, f1, efficiency]
  report.intervals: [pass_rate, pass_k, pass_at_k, overall, structure, content, precision, recall, f1, efficiency]
  report.results[]: [task, trial, session, status, passed, overall, structure, content, precision, recall, f1, efficiency,
    matched, wrong, missing, extra, operations, first_wrong, seconds, input_tokens, output_tokens, exit_code, reason]
  report.endpoints[]: [method, route, impact, trials_lost, calls, failure_rate, failures, causes, ignored_fields,
    errors, empty_searches, examples]
  report.endpoints[].causes: [interface, logic]
  report.endpoints[].examples[]: [task, trial, session, operation, cause, text]
  compare: [a, b, difference, interval, verdict, overall_a, overall_b, pass_rate_difference, pass_rate_interval,
    pairs, left_out, regressed, improved, tasks, left_out_trials]
  compare.tasks[]: [task, a, b, difference]
  doctor: [ok, checks]
  doctor.checks[]: [name, level, detail]
  prune --dry-run: [deleted, expired, dry_run]
  check.tasks[].problems[]: [code, detail]
  a refused promotion: [error, detail, session, operations, dry_run, status, summary, changes, effects, conflicts,
    missing, remaining, unreleased]
  a refused promotion.changes[]: [table, model, action, key, before, after]
  a refused promotion.conflicts[]: [kind, detail, row, operations, column, before, agent, production]
  a refused command: [error, detail]
  open: [id, status, reason, role, task, agent, created_at, finished_at, prompt, answer, operations, score]
  show: [id, status, reason, role, task, agent, created_at, finished_at, prompt, answer, operations, score]
  finish: [id, status, reason, role, task, agent, created_at, finished_at, prompt, answer, operations, score]
  discard: [id, status, reason, role, task, agent, created_at, finished_at, prompt, answer, operations, score]
  run: [label, agent, tasks, trials, passed, failed, crashed, timed_out, errors, pending, pass_rate, pass_k, pass_at_k,
    means, intervals, seconds, input_tokens, output_tokens, results]
  run.means: [overall, structure, content, precision, recall, f1, efficiency]
  run.intervals: [pass_rate, pass_k, pass_at_k, overall, structure, content, precision, recall, f1, efficiency]
  run.results[]: [task, trial, session, status, passed, overall, structure, content, precision, recall, f1, efficiency,
    matched, wrong, missing, extra, operations, first_wrong, seconds, input_tokens, output_tokens, exit_code, reason]
  trial.jsonl: [run, task, trial, session, status, passed, overall, structure, content, precision, recall, f1, efficiency,
    matched, wrong, missing, extra, operations, first_wrong, seconds, input_tokens, output_tokens, exit_code, started_at,
    tags, reason, answer]
  trial.csv: [run, task, trial, session, status, passed, overall, structure, content, precision, recall, f1, efficiency,
    matched, wrong, missing, extra, operations, first_wrong, seconds, input_tokens, output_tokens, exit_code, started_at,
    tags, reason, answer]
  an agent's environment: [COWSCORE_BASE_URL, COWSCORE_SESSION_ID, COWSCORE_TASK, COWSCORE_TRANSCRIPT]
  operation.jsonl: [run, task, trial, session, status, operation, label, method, route, path, query, status_code,
    started_at, milliseconds, changes, verdict, cause, structure, content, utility, running, recovery, rows, users,
    harm, findings, ignored_fields, detail]
  operation.csv: [run, task, trial, session, status, operation, label, method, route, path, query, status_code,
    started_at, milliseconds, changes, verdict, cause, structure, content, utility, running, recovery, rows, users,
    harm, findings, ignored_fields, detail]
  audit.jsonl[]: [at, event, agent, actor, task, session, operation, request, summary, models, rulings, reviewer,
    reviewer_key, comment, changes]
  audit.jsonl[].rulings[]: [rule, reason, decision]
  audit.jsonl[].changes[]: [key, after, model, table, action, before]
  audit.csv: [at, event, agent, actor, task, session, operation, request, summary, models, rulings, reviewer, reviewer_key,
    comment, changes]
  schema: [$schema, after, allow, answer, compare, contains, count, create, delete, endswith, exact, expect, form,
    headers, icontains, iendswith, iexact, ignore, in, iregex, istartswith, json, max, may_change, method, min,
    name, path, prompt, query, reference, regex, save, set, slug, startswith, tags, tasks, update, values, where]
  uninstall: [triggers, tables]
