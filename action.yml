name: runchart
description: Records a step, says what held it back, and can fail if it got slower than the base commit
branding:
  icon: bar-chart-2
  color: blue

inputs:
  run:
    description: The commands to record, for bash
    required: true
  name:
    description: The name of the artifact that keeps the report; each use in a workflow needs its own
    default: runchart
  working-directory:
    description: Where to run the commands
    default: .
  setup:
    description: Commands that run before each recording, and are not recorded
    default: ""
  fail-if:
    description: Limits on the change from the base commit, one to a line, such as cpu>10%
    default: ""
  runs:
    description: How many times each commit is recorded for fail-if
    default: "5"
  base:
    description: The commit to compare with, in place of the first parent
    default: ""
  program:
    description: The runchart program; by default the one on PATH, or else one built from source
    default: ""

outputs:
  folder:
    description: The folder with report.html, summary.json and the recordings
    value: ${{ steps.record.outputs.folder }}

runs:
  using: composite
  steps:
    - id: record
      shell: bash
      # An expression inside `run` would be read as code, so inputs only go into the environment.
      env:
        RUNCHART_ACTION_RUN: ${{ inputs.run }}
        RUNCHART_ACTION_DIRECTORY: ${{ inputs.working-directory }}
        RUNCHART_ACTION_SETUP: ${{ inputs.setup }}
        RUNCHART_ACTION_FAIL_IF: ${{ inputs.fail-if }}
        RUNCHART_ACTION_REPEATS: ${{ inputs.runs }}
        RUNCHART_ACTION_BASE: ${{ inputs.base }}
        RUNCHART_ACTION_PROGRAM: ${{ inputs.program }}
      run: |
        "$GITHUB_ACTION_PATH/packaging/action"
    - if: always() && steps.record.outputs.folder != ''
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.name }}
        path: ${{ steps.record.outputs.folder }}
