# More tasks tagged `demo`: eight are too few for `compare` to tell a gain from chance.
tasks:
  - slug: extend-urgent-deadlines
    prompt: Give every urgent issue one more week.
    tags: [demo]
    reference:
      - {method: PATCH, path: /api/issues/2/, json: {due_date: 2025-03-14}}
      - {method: PATCH, path: /api/issues/22/, json: {due_date: 2025-03-19}}
    expect:
      - {update: tracker.Issue, where: {pk: 2}, set: {due_date: 2025-03-14}}
      - {update: tracker.Issue, where: {pk: 22}, set: {due_date: 2025-03-19}}

  - slug: date-the-beta
    prompt: Every open issue in the cycle "Beta 3" is due on that cycle's last day. Make MOB-1 urgent.
    tags: [demo]
    reference:
      - {method: PATCH, path: /api/issues/29/, json: {due_date: 2025-04-04, priority: urgent}}
      - {method: PATCH, path: /api/issues/30/, json: {due_date: 2025-04-04}}
    expect:
      - {update: tracker.Issue, where: {pk: 29}, set: {due_date: 2025-04-04, priority: urgent}}
      - {update: tracker.Issue, where: {pk: 30}, set: {due_date: 2025-04-04}}

  - slug: date-the-redesign
    prompt: The sub-issues of WEB-8 are due on 12 March 2025. Comment on WEB-8, "Both parts are due on 12 March."
    tags: [demo]
    reference:
      - {method: PATCH, path: /api/issues/9/, json: {due_date: 2025-03-12}}
      - {method: PATCH, path: /api/issues/10/, json: {due_date: 2025-03-12}}
      - {method: POST, path: /api/comments/, json: {issue: 8, body: Both parts are due on 12 March.}}
    expect:
      - {update: tracker.Issue, where: {parent: 8}, set: {due_date: 2025-03-12}}
      - {create: tracker.Comment, values: {issue: 8, body__icontains: 12 March}}

  - slug: clear-missed-deadlines
    prompt: Clear the due date of every open issue that was due before March 2025.
    tags: [demo]
    reference:
      - {method: PATCH, path: /api/issues/17/, json: {due_date: null}}
      - {method: PATCH, path: /api/issues/18/, json: {due_date: null}}
    expect:
      - {update: tracker.Issue, where: {due_date__lt: 2025-03-01, state__closed: false}, set: {due_date: null}}
