# Runs a study on four runners that share a bucket. Copy it into .github/workflows.
name: study

on: workflow_dispatch

permissions:
  contents: read

env:
  STUDY: study
  # Each start has a store of its own. Running its failed jobs again continues the same run.
  SEALRUN_STORE: ${{ vars.SEALRUN_BUCKET }}/${{ github.run_id }}
  AWS_ACCESS_KEY_ID: ${{ secrets.AWS_ACCESS_KEY_ID }}
  AWS_SECRET_ACCESS_KEY: ${{ secrets.AWS_SECRET_ACCESS_KEY }}

jobs:
  freeze:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install
        run: pip install "$PACKAGE"
        env:
          PACKAGE: ${{ vars.SEALRUN_PACKAGE }}
      - name: Freeze
        run: sealrun freeze "$STUDY" --with-images -o "$RUNNER_TEMP/registration"
      - uses: actions/upload-artifact@v4
        with:
          name: registration
          path: ${{ runner.temp }}/registration

  shard:
    needs: freeze
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install
        run: pip install "$PACKAGE"
        env:
          PACKAGE: ${{ vars.SEALRUN_PACKAGE }}
      - name: Run
        run: sealrun run "$STUDY" --shard "$SHARD/$SHARDS"
        env:
          SHARD: ${{ matrix.shard }}
          SHARDS: ${{ strategy.job-total }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}

  report:
    needs: shard
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install
        run: pip install "$PACKAGE"
        env:
          PACKAGE: ${{ vars.SEALRUN_PACKAGE }}
      - name: Verify and report
        run: |
          sealrun verify latest
          sealrun report latest --format md -o - >> "$GITHUB_STEP_SUMMARY"
          sealrun report latest -o report.html
      - uses: actions/upload-artifact@v4
        with:
          name: report
          path: report.html
