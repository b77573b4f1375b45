# A GitHub workflow: save it as .github/workflows/agent-gate.yml. It holds no password of the database.
name: agent gate
on: pull_request
permissions: {contents: read, pull-requests: write}

jobs:
  evaluate:
    runs-on: ubuntu-latest
    env:
      SITE: https://tracker.example.com
      LABEL: pr-${{ github.event.number }}-${{ github.run_id }}-${{ github.run_attempt }}
      COWSCORE_API_KEY: ${{ secrets.COWSCORE_API_KEY }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.12"}
      - run: pip install -r requirements.txt  # with cowscore-django in it
      - name: Run the agent
        env:
          TOKEN: ${{ secrets.AGENT_TOKEN }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: |
          # shellcheck disable=SC2016 # cowscore reads $TOKEN itself
          cowscore run --url "$SITE" --label "$LABEL" --trials 3 \
            --agent "python my_agent.py" --header 'Authorization: Token $TOKEN'
      - name: Compare it with the run called baseline
        run: cowscore compare --url "$SITE" baseline "$LABEL" --fail-on-regression --format markdown --output report.md
      - name: Comment
        if: ${{ !cancelled() && hashFiles('report.md') != '' }}
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh pr comment ${{ github.event.number }} --body-file report.md
