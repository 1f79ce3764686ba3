# Compare the start-up of a pull request with that of its base, and comment on it.
name: Start-up

on: pull_request

env:
  PRELIT: git+https://example.com/prelit.git # where you install prelit from
  PROGRAM: import mypackage; mypackage.first_call()

permissions:
  contents: read
  pull-requests: write

jobs:
  compare:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2 # the merge commit, and the base as its first parent
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - name: Measure both commits on this machine
        run: |
          pip install "$PRELIT"
          measure() {
            git checkout --quiet "$1"
            pip install .
            prelit latency --json "$RUNNER_TEMP/$2.json" -c "$PROGRAM"
          }
          measure HEAD^ before
          measure "$GITHUB_SHA" after
      - name: Compare
        id: compare
        shell: bash # which has pipefail, so that a regression fails the step
        working-directory: ${{ runner.temp }}
        run: prelit compare before.json after.json | tee comment.md "$GITHUB_STEP_SUMMARY"
      - name: Comment
        if: >-
          !cancelled() && steps.compare.outcome != 'skipped'
          && github.event.pull_request.head.repo.full_name == github.repository
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          MARK: "<!-- prelit compare -->" # so that no other workflow's comment is replaced
        working-directory: ${{ runner.temp }}
        run: |
          test -s comment.md
          printf '\n%s' "$MARK" >> comment.md
          issues="repos/$GITHUB_REPOSITORY/issues"
          ours='.[] | select(.user.type == "Bot" and (.body | endswith(env.MARK))) | .id'
          id=$(gh api --paginate "$issues/$NUMBER/comments" --jq "$ours" | tail -n 1)
          if [ -n "$id" ]; then
            gh api --silent --method PATCH "$issues/comments/$id" --field body=@comment.md
          else
            gh api --silent "$issues/$NUMBER/comments" --field body=@comment.md
          fi
