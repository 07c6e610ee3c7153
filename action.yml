name: tieout
description: Verify the tables that a pull request built, and report in the job summary, the check and one comment.
branding: {icon: check-square, color: green}

inputs:
  connection:
    description: The database's URL, whole, from one secret. It is required, unless a file is checked or dbt's profile gives it.
    default: ""
  store:
    description: The baselines, as a bucket URL or a path on the runner. A copy is verified. Only dbt-state needs none.
    default: none
  tables:
    description: The tables that were just built, separated by commas or new lines. By default, all.
    default: ""
  fail-on:
    description: critical or warning.
    default: critical
  comment:
    description: Whether to keep a comment on the pull request.
    default: "true"
  footer:
    description: Whether the comment ends with a "checked by" line.
    default: "true"
  github-token:
    description: Posts the comment, so it needs write access to pull requests.
    default: ${{ github.token }}
  extras:
    description: Engine extras to install, separated by commas.
    default: ""
  tieout-version:
    description: A git ref of tieout to install. By default, the action's own checkout.
    default: ""
  install-from:
    description: A path on the runner to install tieout from.
    default: ""
  against:
    description: The scope whose baseline this database is compared with.
    default: ""
  ignore:
    description: volume, for a build on a sample.
    default: ""
  require-baseline:
    description: Whether a table with no baseline fails.
    default: "false"
  dbt-project:
    description: A dbt project's folder. The models of its last run are verified.
    default: ""
  dbt-state:
    description: The folder with production's manifest.json. The models of the last run are compared with production's.
    default: ""
  dbt-state-connection:
    description: Production's URL, whole, from one secret, if the build's connection cannot reach it.
    default: ""
  dbt-state-target:
    description: The profile's target for production, in place of dbt-state-connection.
    default: ""
  dbt-select:
    description: A selector for the models to compare. By default, all that were built.
    default: ""
  dbt-exclude:
    description: Columns or globs to leave out of the comparison, separated by commas or new lines.
    default: ""
  dbt-column-tolerance:
    description: Gaps to allow, such as amount=0.01, separated by commas or new lines.
    default: ""
  fail-on-change:
    description: Whether a model that is changed, new or removed fails.
    default: "false"
  config:
    description: A tieout.yml. Its reconcile suite runs as well.
    default: ""
  contract:
    description: A data contract to test as rules, in the Open Data Contract Standard.
    default: ""
  rescan:
    description: A duration such as 7d, over which the reading of each table's past is spread.
    default: ""
  file:
    description: A file or glob on the runner, or in a bucket, to verify before it is loaded.
    default: ""
  as:
    description: The name that the file is known by, or the table that it is to be loaded into.
    default: ""

outputs:
  result:
    description: passed, failed, error or skipped.
    value: ${{ steps.finish.outputs.result }}
  anomaly-count:
    description: The number of findings.
    value: ${{ steps.finish.outputs.anomaly-count }}
  report:
    description: The path of the JSON report.
    value: ${{ steps.finish.outputs.report }}
  comment-url:
    description: The comment's address, if it was posted.
    value: ${{ steps.finish.outputs.comment-url }}

# No step has both the connection and the token, and no input is pasted into a script.
runs:
  using: composite
  steps:
    - id: start
      name: Mask the connection
      shell: bash
      run: python3 -I "$GITHUB_ACTION_PATH/src/tieout/action/start.py"
      env:
        TIEOUT_CONNECTION: ${{ inputs.connection }}
        TIEOUT_STATE_CONNECTION: ${{ inputs.dbt-state-connection }}
        INPUT_AGAINST: ${{ inputs.against }}

    - name: Install tieout
      if: ${{ steps.start.outputs.fork == 'false' }}
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/src/tieout/action/install.sh"
      env:
        FOLDER: ${{ steps.start.outputs.folder }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
        INPUT_EXTRAS: ${{ inputs.extras }}
        INPUT_TIEOUT_VERSION: ${{ inputs.tieout-version }}
        INPUT_INSTALL_FROM: ${{ inputs.install-from }}

    - name: Verify
      if: ${{ steps.start.outputs.fork == 'false' }}
      shell: bash
      run: exec "$FOLDER/venv/bin/python" -I -m tieout.action.check
      env:
        FOLDER: ${{ steps.start.outputs.folder }}
        TIEOUT_CONNECTION: ${{ inputs.connection }}
        TIEOUT_STATE_CONNECTION: ${{ inputs.dbt-state-connection }}
        INPUT_STORE: ${{ inputs.store }}
        INPUT_TABLES: ${{ inputs.tables }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_FOOTER: ${{ inputs.footer }}
        INPUT_AGAINST: ${{ inputs.against }}
        INPUT_IGNORE: ${{ inputs.ignore }}
        INPUT_REQUIRE_BASELINE: ${{ inputs.require-baseline }}
        INPUT_DBT_PROJECT: ${{ inputs.dbt-project }}
        INPUT_DBT_STATE: ${{ inputs.dbt-state }}
        INPUT_DBT_STATE_TARGET: ${{ inputs.dbt-state-target }}
        INPUT_DBT_SELECT: ${{ inputs.dbt-select }}
        INPUT_DBT_EXCLUDE: ${{ inputs.dbt-exclude }}
        INPUT_DBT_COLUMN_TOLERANCE: ${{ inputs.dbt-column-tolerance }}
        INPUT_FAIL_ON_CHANGE: ${{ inputs.fail-on-change }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_CONTRACT: ${{ inputs.contract }}
        INPUT_RESCAN: ${{ inputs.rescan }}
        INPUT_FILE: ${{ inputs.file }}
        INPUT_AS: ${{ inputs.as }}

    - id: finish
      name: Report
      if: ${{ !cancelled() }}
      shell: bash
      run: |
        python="$FOLDER/venv/bin/python"
        [ -x "$python" ] || python=python3
        exec "$python" -I "$GITHUB_ACTION_PATH/src/tieout/action/finish.py"
      env:
        FOLDER: ${{ steps.start.outputs.folder }}
        FORK: ${{ steps.start.outputs.fork }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
