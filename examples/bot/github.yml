# .github/workflows/infersweep.yml: the bot as one step, with no server.
#
# Every trigger here runs the default branch's copy of this file, and nothing is
# checked out. Do not add pull_request or pull_request_review: they run the pull
# request's own copy. A review is read at the next event, or on /verify.
#
# There is no concurrency group, since that drops events. The bot has its own lock.
name: infersweep

on:
  pull_request_target:
    types: [opened, reopened, edited, synchronize, ready_for_review, converted_to_draft, labeled, unlabeled, closed]
  issue_comment:
    types: [created, edited, deleted]
  push:
    branches: [main]
  schedule:
    - cron: "*/15 * * * *"
  workflow_dispatch:

permissions:
  contents: read
  issues: write
  pull-requests: write
  statuses: write

jobs:
  bot:
    if: github.event_name != 'issue_comment' || github.event.issue.pull_request
    # Runners that share /srv/bench and have infersweep on their PATH. A step
    # lasts as long as its sweep, so have one more runner than sweeps at a time.
    runs-on: [self-hosted, infersweep]
    timeout-minutes: 1440
    steps:
      - run: infersweep -C /srv/bench bot step --pass-secret HF_TOKEN
        env:
          INFERSWEEP_BOT_TOKEN: ${{ github.token }}
          HF_TOKEN: ${{ secrets.HF_TOKEN }}
