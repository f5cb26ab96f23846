# .gitea/workflows/infersweep.yml: the bot as one step, with no server.
#
# Do not add pull_request or the review events: they run the pull request's own
# copy of this file. A review is read at the next event, or on /verify.
name: infersweep

on:
  pull_request_target:
    types: [opened, reopened, edited, synchronize, labeled, unlabeled, closed]
  issue_comment:
    types: [created, edited, deleted]
  push:
    branches: [main]
  schedule:
    - cron: "*/15 * * * *"

jobs:
  bot:
    # A runner in host mode, with /srv/bench and with infersweep on its PATH.
    runs-on: infersweep
    steps:
      - run: infersweep -C /srv/bench bot step --forge gitea --api "$GITHUB_SERVER_URL/api/v1"
        env:
          # Of a user who administers the repository. The job's own token may not read permissions.
          INFERSWEEP_BOT_TOKEN: ${{ secrets.BENCH_BOT_TOKEN }}
