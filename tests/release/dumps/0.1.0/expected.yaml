# What cowscore-django 0.1.0 said of its own dump, on Django 4.2.30 and PostgreSQL 15.
ids:
  recorded: 10d42e28-3c1e-4585-bb4b-f56549621451
  passes-expectation: e855f255-11e0-4bf8-ba22-ea55b59a82a2
  fails-expectation: 54cc5499-45f7-404a-9067-30f1b1236af9
  passes-reference: a1069228-aac7-4564-91e3-7ee89aa09ad2
  fails-reference: 865e7f04-f698-427a-bfed-32debcd9a4fd
  adopted: 3d324a5e-0e18-426d-90c9-428b5104bc41
  unscored: ae8a339f-acea-4bdb-a909-61c9d484c550
  promoted: 018a16df-1883-4a33-ae68-8fd14652afe1
  discarded: 2e968d73-3428-45ef-a973-9f333f9f7f59
  unreleased: a642a008-2897-48a1-870a-40c8c7170b3e
  waiting: 86c33ad0-eac8-4a48-8ad9-4108c7a5b248
  open: ab44c3d0-5dc0-49fd-9364-4fa499e52a9e
  replay-1: 98d572b6-edab-4139-9a5a-d3bfc0fb7bc8
  replay-2: 8f7462a5-2595-4bbe-9b1a-e83068fcdd86
  trial-3: dcb291c5-730a-45b9-9335-0c87bac67730
  trial-4: 5073fc48-82cb-410e-87b4-b5b0e41f26c1
  replay-5: 4b66edf6-332b-417a-b55e-9f277c8493a1
  trial-6: d0964ebb-0b29-4548-b3a2-13f5ef7412f0
  trial-7: a9a8660b-2baf-4b11-afce-52578da64972
sessions:
  recorded:
    is: {status: finished, role: reference, task: release-by-recording, answer: null}
    operations:
    - {request: PATCH /api/issues/6/ 200, changes: {update tracker.Issue: 1, insert tracker.Activity: 1}, effects: {
        cache held: 1, task ran: 1}}
  passes-expectation:
    is: {status: scored, role: agent, task: release-by-expectation, answer: I moved two.}
    score: {passed: true, overall: 1.0, structure: 1.0, content: 1.0, precision: 1.0, recall: 1.0, f1: 1.0, efficiency: 1.0,
      matched: 4, wrong: 0, missing: 0, extra: 0, first_wrong: null, answer_ok: true, reference: null, custom: {
        requests: 3.0}, met: [true, true, true]}
    operations:
    - {request: POST /api/issues/bulk-update/ 200, label: call 1, changes: {update tracker.Issue: 2, insert tracker.Activity: 2},
      effects: {cache held: 1, task ran: 1}, verdict: helpful, utility: 0.75}
    - {request: POST /api/comments/ 201, changes: {insert tracker.Comment: 1, insert tracker.Activity: 1}, effects: {
        task held: 1, cache held: 1, task ran: 1}, verdict: helpful, utility: 0.125}
    - {request: DELETE /api/labels/8/ 204, changes: {delete tracker.Label: 1}, verdict: helpful, utility: 0.125}
  fails-expectation:
    is: {status: scored, role: agent, task: release-by-expectation, answer: Three.}
    score: {passed: false, overall: 0.630952, structure: 0.428571, content: 0.833333, precision: 0.5, recall: 0.75,
      f1: 0.6, efficiency: 1.0, matched: 3, wrong: 1, missing: 1, extra: 3, first_wrong: 3, answer_ok: false, reference: null,
      custom: {requests: 7.0}, met: [false, true, false]}
    operations:
    - {request: GET /api/labels/ 200, verdict: read, utility: 0.0, findings: {empty_search: 1}}
    - {request: PATCH /api/issues/2/ 400, verdict: failed, utility: 0.0, cause: interface, recovery: recovered,
      findings: {refused: 1}}
    - {request: POST /api/comments/ 201, changes: {insert tracker.Comment: 1, insert tracker.Activity: 1}, effects: {
        task held: 1, cache held: 1, task ran: 1}, verdict: helpful, utility: 0.625, cause: logic, findings: {order: 1}}
    - {request: PATCH /api/issues/2/ 200, changes: {update tracker.Issue: 1, insert tracker.Activity: 1}, effects: {
        cache held: 1, task ran: 1}, verdict: helpful, utility: 0.125, cause: tool_surface, findings: {ignored_field: 1}}
    - {request: PATCH /api/issues/3/ 200, changes: {update tracker.Issue: 1, insert tracker.Activity: 1}, effects: {
        cache held: 1, task ran: 1}, verdict: harmful, utility: 0.041667, cause: logic, findings: {wrong_value: 1}}
    - {request: POST /api/issues/bulk-delete/ 403, decision: reject, changes: {update tracker.Issue: 6, update tracker.Comment: 1,
        insert tracker.Activity: 6}, effects: {task undone: 2, cache undone: 1}, verdict: rejected, utility: 0.0,
      cause: logic, recovery: gave_up, findings: {rejected: 1}}
    - {request: DELETE /api/labels/9/ 204, changes: {delete tracker.Issue_labels: 2, delete tracker.Label: 1}, verdict: harmful,
      utility: -0.160714, cause: logic, findings: {extra_row: 2}}
  passes-reference:
    is: {status: scored, role: agent, task: release-by-reference, answer: null}
    score: {passed: true, overall: 1.0, structure: 1.0, content: 1.0, precision: 1.0, recall: 1.0, f1: 1.0, efficiency: 1.0,
      matched: 4, wrong: 0, missing: 0, extra: 0, first_wrong: null, answer_ok: null, reference: 98d572b6-edab-4139-9a5a-d3bfc0fb7bc8,
      custom: {requests: 3.0}, met: []}
    operations:
    - {request: POST /api/labels/ 201, changes: {insert tracker.Label: 1}, verdict: helpful, utility: 0.625}
    - {request: PATCH /api/issues/7/ 200, changes: {update tracker.Issue: 1, insert tracker.Issue_labels: 1, insert tracker.Activity: 1},
      effects: {cache held: 1, task ran: 1}, verdict: helpful, utility: 0.25}
    - {request: POST /api/comments/ 201, changes: {insert tracker.Comment: 1, insert tracker.Activity: 1}, effects: {
        task held: 1, cache held: 1, task ran: 1}, verdict: helpful, utility: 0.125}
  fails-reference:
    is: {status: scored, role: agent, task: release-by-reference, answer: null}
    score: {passed: false, overall: 0.875, structure: 1.0, content: 0.75, precision: 1.0, recall: 1.0, f1: 1.0,
      efficiency: 1.0, matched: 4, wrong: 1, missing: 0, extra: 0, first_wrong: 2, answer_ok: null, reference: 98d572b6-edab-4139-9a5a-d3bfc0fb7bc8,
      custom: {requests: 3.0}, met: []}
    operations:
    - {request: POST /api/labels/ 201, changes: {insert tracker.Label: 1}, verdict: helpful, utility: 0.625}
    - {request: PATCH /api/issues/7/ 200, changes: {update tracker.Issue: 1, insert tracker.Issue_labels: 1, insert tracker.Activity: 1},
      effects: {cache held: 1, task ran: 1}, verdict: harmful, utility: 0.083333, cause: logic, findings: {wrong_value: 1}}
    - {request: POST /api/comments/ 201, changes: {insert tracker.Comment: 1, insert tracker.Activity: 1}, effects: {
        task held: 1, cache held: 1, task ran: 1}, verdict: helpful, utility: 0.166667}
  adopted:
    is: {status: scored, role: agent, task: release-by-recording, answer: null}
    score: {passed: true, overall: 1.0, structure: 1.0, content: 1.0, precision: 1.0, recall: 1.0, f1: 1.0, efficiency: 1.0,
      matched: 1, wrong: 0, missing: 0, extra: 0, first_wrong: null, answer_ok: null, reference: 10d42e28-3c1e-4585-bb4b-f56549621451,
      custom: {requests: 1.0}, met: []}
    operations:
    - {request: PATCH /api/issues/6/ 200, changes: {update tracker.Issue: 1, insert tracker.Activity: 1}, effects: {
        cache held: 1, task ran: 1}, verdict: helpful, utility: 1.0}
  unscored:
    is: {status: finished, role: agent, task: release-by-recording, answer: null}
    operations:
    - {request: PATCH /api/issues/6/ 200, changes: {update tracker.Issue: 1, insert tracker.Activity: 1}, effects: {
        cache held: 1, task ran: 1}}
  promoted:
    is: {status: promoted, role: agent, task: null, answer: null}
    operations:
    - {request: POST /api/labels/ 201, promoted: true, changes: {insert tracker.Label: 1}}
  discarded:
    is: {status: discarded, role: agent, task: null, answer: null}
    operations:
    - {request: DELETE /api/issues/12/ 204, decision: confirm, changes: {update tracker.Issue: 1, insert tracker.Activity: 1},
      effects: {task ran: 2, cache held: 1}}
  unreleased:
    is: {status: promoted, role: agent, task: null, answer: null}
    operations:
    - {request: PATCH /api/issues/21/ 200, promoted: true, changes: {update tracker.Issue: 1, delete tracker.Issue_assignees: 1,
        insert tracker.Issue_assignees: 1, insert tracker.Activity: 1}, effects: {email held: 1, cache released: 1,
        task ran: 1}}
  waiting:
    is: {status: finished, role: agent, task: null, answer: null}
    operations:
    - {request: PATCH /api/issues/7/ 200, changes: {update tracker.Issue: 1, delete tracker.Issue_assignees: 1,
        insert tracker.Issue_assignees: 1, insert tracker.Activity: 1}, effects: {email held: 1, cache held: 1,
        task ran: 1}}
    - {request: POST /api/comments/ 201, changes: {insert tracker.Comment: 1, insert tracker.Activity: 1}, effects: {
        task held: 1, cache held: 1, task ran: 1}}
    - {request: POST /api/attachments/ 201, changes: {insert tracker.Attachment: 1}, effects: {file held: 1}}
    - {request: POST /extras/cached/ 200, effects: {cache held: 4}}
    - {request: POST /extras/later/ 200, effects: {task held: 2, http blocked: 1}}
    - {request: DELETE /api/issues/5/ 204, decision: confirm, changes: {update tracker.Issue: 1, insert tracker.Activity: 1},
      effects: {task ran: 2, cache held: 1}}
  open:
    is: {status: open, role: agent, task: release-by-expectation, answer: null}
    operations:
    - {request: POST /api/issues/bulk-update/ 200, changes: {update tracker.Issue: 2, insert tracker.Activity: 2},
      effects: {cache held: 1, task ran: 1}}
    - {request: POST /extras/cached/ 200, effects: {cache held: 4}}
    - {request: POST /api/attachments/ 201, changes: {insert tracker.Attachment: 1}, effects: {file held: 1}}
    - {request: GET /api/states/1/ 200}
    - {request: GET /api/states/1/ 200}
    - {request: GET /api/states/1/ 200}
    - {request: GET /api/states/1/ 200}
    - {request: GET /api/states/1/ 200}
    - {request: GET /api/states/1/ 200}
    - {request: GET /api/states/1/ 200}
    - {request: GET /api/states/1/ 200}
    - {request: GET /api/states/1/ 200}
    - {request: GET /api/states/1/ 200}
    - {request: GET /api/states/1/ 200}
    - {request: GET /api/states/1/ 200}
    - {request: GET /api/states/1/ 200}
    - {request: GET /api/states/1/ 200}
    - {request: DELETE /api/labels/8/ 204, changes: {delete tracker.Label: 1}}
  replay-1:
    is: {status: finished, role: reference, task: release-by-reference, answer: null}
    operations:
    - {request: GET /api/labels/ 200}
    - {request: POST /api/labels/ 201, changes: {insert tracker.Label: 1}}
    - {request: PATCH /api/issues/7/ 200, changes: {update tracker.Issue: 1, insert tracker.Issue_labels: 1, insert tracker.Activity: 1},
      effects: {cache held: 1, task ran: 1}}
    - {request: POST /api/comments/ 201, changes: {insert tracker.Comment: 1, insert tracker.Activity: 1}, effects: {
        task held: 1, cache held: 1, task ran: 1}}
  replay-2:
    is: {status: finished, role: reference, task: release-in-a-run, answer: null}
    operations:
    - {request: PATCH /api/issues/4/ 200, changes: {update tracker.Issue: 1, insert tracker.Activity: 1}, effects: {
        cache held: 1, task ran: 1}}
  trial-3:
    is: {status: scored, role: agent, task: release-in-a-run, answer: COWSCORE_BASE_URL COWSCORE_SESSION_ID COWSCORE_TASK
        COWSCORE_TRANSCRIPT}
    score: {passed: true, overall: 1.0, structure: 1.0, content: 1.0, precision: 1.0, recall: 1.0, f1: 1.0, efficiency: 1.0,
      matched: 1, wrong: 0, missing: 0, extra: 0, first_wrong: null, answer_ok: null, reference: 8f7462a5-2595-4bbe-9b1a-e83068fcdd86,
      custom: {requests: 1.0}, met: []}
    operations:
    - {request: PATCH /api/issues/4/ 200, changes: {update tracker.Issue: 1, insert tracker.Activity: 1}, effects: {
        cache held: 1, task ran: 1}, verdict: helpful, utility: 1.0}
  trial-4:
    is: {status: scored, role: agent, task: release-in-a-run, answer: COWSCORE_BASE_URL COWSCORE_SESSION_ID COWSCORE_TASK
        COWSCORE_TRANSCRIPT}
    score: {passed: true, overall: 1.0, structure: 1.0, content: 1.0, precision: 1.0, recall: 1.0, f1: 1.0, efficiency: 1.0,
      matched: 1, wrong: 0, missing: 0, extra: 0, first_wrong: null, answer_ok: null, reference: 8f7462a5-2595-4bbe-9b1a-e83068fcdd86,
      custom: {requests: 1.0}, met: []}
    operations:
    - {request: PATCH /api/issues/4/ 200, changes: {update tracker.Issue: 1, insert tracker.Activity: 1}, effects: {
        cache held: 1, task ran: 1}, verdict: helpful, utility: 1.0}
  replay-5:
    is: {status: finished, role: reference, task: release-in-a-run, answer: null}
    operations:
    - {request: PATCH /api/issues/4/ 200, changes: {update tracker.Issue: 1, insert tracker.Activity: 1}, effects: {
        cache held: 1, task ran: 1}}
  trial-6:
    is: {status: scored, role: agent, task: release-in-a-run, answer: COWSCORE_BASE_URL COWSCORE_SESSION_ID COWSCORE_TASK
        COWSCORE_TRANSCRIPT}
    score: {passed: false, overall: 0.0, structure: 0.0, content: 0.0, precision: 0.0, recall: 0.0, f1: 0.0, efficiency: 1.0,
      matched: 0, wrong: 0, missing: 1, extra: 1, first_wrong: 2, answer_ok: null, reference: 4b66edf6-332b-417a-b55e-9f277c8493a1,
      custom: {requests: 2.0}, met: []}
    operations:
    - {request: PATCH /api/issues/4/ 400, verdict: failed, utility: 0.0, cause: interface, recovery: gave_up, findings: {
        refused: 1}}
    - {request: PATCH /api/issues/5/ 200, changes: {update tracker.Issue: 1, insert tracker.Activity: 1}, effects: {
        cache held: 1, task ran: 1}, verdict: harmful, utility: 0.0, cause: logic, findings: {extra_row: 1}}
  trial-7:
    is: {status: scored, role: agent, task: release-in-a-run, answer: COWSCORE_BASE_URL COWSCORE_SESSION_ID COWSCORE_TASK
        COWSCORE_TRANSCRIPT}
    score: {passed: false, overall: 0.0, structure: 0.0, content: 0.0, precision: 0.0, recall: 0.0, f1: 0.0, efficiency: 1.0,
      matched: 0, wrong: 0, missing: 1, extra: 1, first_wrong: 2, answer_ok: null, reference: 4b66edf6-332b-417a-b55e-9f277c8493a1,
      custom: {requests: 2.0}, met: []}
    operations:
    - {request: PATCH /api/issues/4/ 400, verdict: failed, utility: 0.0, cause: interface, recovery: gave_up, findings: {
        refused: 1}}
    - {request: PATCH /api/issues/5/ 200, changes: {update tracker.Issue: 1, insert tracker.Activity: 1}, effects: {
        cache held: 1, task ran: 1}, verdict: harmful, utility: 0.0, cause: logic, findings: {extra_row: 1}}
runs:
  good:
    totals: {agent: tests.release.agent.obey, trials: 2, passed: 2, errors: 0, pass_rate: 1.0, pass_k: {'1': 1.0,
        '2': 1.0}, means: {overall: 1.0, structure: 1.0, content: 1.0, precision: 1.0, recall: 1.0, f1: 1.0, efficiency: 1.0},
      input_tokens: 2400, output_tokens: 160}
    results:
    - {task: release-in-a-run, trial: 1, session: dcb291c5-730a-45b9-9335-0c87bac67730, status: passed, overall: 1.0}
    - {task: release-in-a-run, trial: 2, session: 5073fc48-82cb-410e-87b4-b5b0e41f26c1, status: passed, overall: 1.0}
    endpoints:
    - {method: PATCH, route: '/api/issues/{pk}/', impact: 0, calls: 2, causes: {}}
  bad:
    totals: {agent: tests.release.agent.blunder, trials: 2, passed: 0, errors: 0, pass_rate: 0.0, pass_k: {'1': 0.0,
        '2': 0.0}, means: {overall: 0.0, structure: 0.0, content: 0.0, precision: 0.0, recall: 0.0, f1: 0.0, efficiency: 1.0},
      input_tokens: 2400, output_tokens: 160}
    results:
    - {task: release-in-a-run, trial: 1, session: d0964ebb-0b29-4548-b3a2-13f5ef7412f0, status: failed, overall: 0.0}
    - {task: release-in-a-run, trial: 2, session: a9a8660b-2baf-4b11-afce-52578da64972, status: failed, overall: 0.0}
    endpoints:
    - {method: PATCH, route: '/api/issues/{pk}/', impact: 1.0, calls: 4, causes: {interface: 2, logic: 2}}
  compared: {difference: -1.0, verdict: cannot_tell, regressed: [release-in-a-run]}
audit:
  events: {did: 39, attempted: 1, promoted: 2, discarded: 1}
  decisions:
  - {event: attempted, agent: fails-expectation, request: POST /api/issues/bulk-delete/, reviewer: '', comment: ''}
  - {event: promoted, agent: promoted, request: POST /api/labels/, reviewer: Rosa, comment: A fine label.}
  - {event: promoted, agent: unreleased, request: PATCH /api/issues/21/, reviewer: Rosa, comment: ''}
  - {event: discarded, agent: discarded, request: '', reviewer: '', comment: ''}
