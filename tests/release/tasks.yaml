# The tasks in the dump. Between them they use every documented key of a task file.
tasks:
  - slug: release-by-expectation
    prompt: Move WEB-2 and WEB-3 to Done, say so on WEB-7, delete the label "old", and tell me how many you moved.
    tags: [triage]
    expect:
      - name: close
        update: tracker.Issue
        where: {project__key: WEB, number__in: [2, 3]}
        set: {state__name: Done, not: {state__name: Cancelled}}
        may_change: [completed_at]
        count: {min: 2, max: 2}
      - {name: report, create: tracker.Comment, values: {issue: 7, body__icontains: done}, count: 1, after: close}
      - {delete: tracker.Label, where: {name: old}}
    allow: [{create: tracker.Comment}, {create: tracker.Attachment}]
    answer: {icontains: two}

  - slug: release-by-reference
    prompt: Label WEB-7 "stale" with a new label, estimate it at about 5, and say why.
    reference:
      - {method: GET, path: /api/labels/, query: {name: stale}, headers: {Accept: application/json}}
      - {method: POST, path: /api/labels/, form: {name: stale}, save: label}
      - {method: PATCH, path: /api/issues/7/, json: {labels: ["${label.id}"], estimate: 5}}
      - {method: POST, path: /api/comments/, json: {issue: 7, body: Nobody has touched this for months.}}
    ignore: [tracker.Label.color]
    compare: {tracker.Comment.body: text, tracker.Issue.watchers: unordered}

  - slug: release-by-recording
    prompt: Make WEB-6 urgent.

  - slug: release-in-a-run
    prompt: 'PATCH /api/issues/4/ {"priority": "high"}'
    tags: [scripted]
    reference:
      - {method: PATCH, path: /api/issues/4/, json: {priority: high}}
