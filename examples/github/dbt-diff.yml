# Builds the dbt models that a pull request touches, and comments on how their rows differ from production's.
# OWNER is a placeholder: put the GitHub account that hosts tieout in its place, and pin a commit.
name: dbt diff
on: pull_request
permissions:
  contents: read
  pull-requests: write
jobs:
  diff:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      # Fetch production's manifest.json into prod-artifacts, and build, for example with:
      # dbt build --target ci --select state:modified+ --defer --state prod-artifacts
      - uses: OWNER/tieout@main
        with:
          connection: ${{ secrets.CI_DATABASE_URL }}
          extras: postgres
          dbt-state: prod-artifacts
          dbt-exclude: loaded_at
