name: sweep gate
description: >-
  On a pull request, compares its agent with the base branch's and holds the difference against the experiment's gates.
  On a push, runs the branch's own trials and caches them, so that no pull request pays for its baseline.

inputs:
  budget:
    description: The most that one job may spend, in USD.
    required: true
  path:
    description: The experiment files, as one .hcl file or a folder.
    default: .
  experiment:
    description: Only the experiment of this name.
    default: ""
  comment:
    description: Whether to post the report on the pull request, which needs the permission pull-requests write.
    default: "true"

runs:
  using: composite
  steps:
    - uses: actions/setup-go@v7
      with:
        go-version: stable
        cache: false
    - name: Install sweep
      shell: bash
      run: go install -C "$GITHUB_ACTION_PATH/../../.." ./cmd/sweep
    - name: Name the store
      id: store
      shell: bash
      env:
        SWEEP_PATH: ${{ inputs.path }}
        SWEEP_EXPERIMENT: ${{ inputs.experiment }}
      run: bash "$GITHUB_ACTION_PATH/gate.sh" name >> "$GITHUB_OUTPUT"
    # GitHub searches a pull request's own caches with every key before its base branch's, so one step with
    # both prefixes would prefer an old store of the pull request's to one that has today's baseline.
    - name: Restore a store that has this baseline
      id: fresh
      uses: actions/cache/restore@v6
      with:
        path: ${{ runner.temp }}/${{ steps.store.outputs.name }}
        key: ${{ steps.store.outputs.name }}-${{ steps.store.outputs.base }}-
        restore-keys: ${{ steps.store.outputs.name }}-${{ steps.store.outputs.base }}-
    - name: Or else the newest store
      if: ${{ steps.fresh.outputs.cache-matched-key == '' }}
      uses: actions/cache/restore@v6
      with:
        path: ${{ runner.temp }}/${{ steps.store.outputs.name }}
        key: ${{ steps.store.outputs.name }}-
        restore-keys: ${{ steps.store.outputs.name }}-
    - name: Run sweep
      shell: bash
      env:
        SWEEP_PATH: ${{ inputs.path }}
        SWEEP_EXPERIMENT: ${{ inputs.experiment }}
        SWEEP_BUDGET: ${{ inputs.budget }}
      run: bash "$GITHUB_ACTION_PATH/gate.sh" apply
    - name: Keep what was paid for
      if: ${{ always() && steps.store.outcome == 'success' }}
      uses: actions/cache/save@v6
      with:
        path: ${{ runner.temp }}/${{ steps.store.outputs.name }}
        key: ${{ steps.store.outputs.name }}-${{ steps.store.outputs.base }}-${{ github.run_id }}-${{ github.run_attempt }}
    - name: Comment
      if: ${{ !cancelled() && github.event_name == 'pull_request' && inputs.comment == 'true' }}
      shell: bash
      env:
        GH_TOKEN: ${{ github.token }}
        NUMBER: ${{ github.event.pull_request.number }}
      run: |
        if [ -s "$RUNNER_TEMP/sweep-report.md" ]; then
          gh pr comment "$NUMBER" --body-file "$RUNNER_TEMP/sweep-report.md"
        fi
    - if: ${{ !cancelled() && github.event_name == 'pull_request' }}
      uses: actions/upload-artifact@v7
      with:
        name: ${{ steps.store.outputs.name }}
        path: ${{ runner.temp }}/sweep-results
        overwrite: true
