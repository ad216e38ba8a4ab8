name: Release
"on":
  push:
    tags: ["v*"]
permissions:
  contents: read
env:
  # The repository's variable REGISTRY is the prefix of every image and of the chart.
  REGISTRY: ${{ vars.REGISTRY }}
  REGISTRY_USER: ${{ vars.REGISTRY_USER || github.actor }}

jobs:
  ci:
    uses: ./.github/workflows/ci.yaml

  machine:
    needs: ci
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    permissions: {contents: read, packages: write}
    steps:
      - uses: actions/checkout@v5
      - name: Check that the tag is this version
        run: 'grep -xF "appVersion: ${GITHUB_REF_NAME#v}" helm/gradefleet/Chart.yaml'
      - name: Check that the variable REGISTRY is set
        run: test -n "$REGISTRY"
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - name: Check that the binary is static, finds a host by its name, and grades
        run: |
          binary=$(deploy/scripts/build-static)
          ldd "$binary" 2>&1 | grep -E 'statically linked|not a dynamic'
          "$binary" status --url http://localhost:1 2>&1 | grep -i refused
          "$binary" grade docs/examples/gcd docs/examples/gcd/submissions/python-right --fail-under 100
      - run: echo "$PASSWORD" | docker login "${REGISTRY%%/*}" --username "$REGISTRY_USER" --password-stdin
        env:
          PASSWORD: ${{ startsWith(vars.REGISTRY, 'ghcr.io/') && github.token || secrets.REGISTRY_PASSWORD }}
      - run: deploy/scripts/publish "$REGISTRY" machine
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist

  chart:
    needs: machine
    runs-on: ubuntu-24.04
    permissions: {contents: write, packages: write}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v4
        with: {path: dist, merge-multiple: true}
      - run: echo "$PASSWORD" | docker login "${REGISTRY%%/*}" --username "$REGISTRY_USER" --password-stdin
        env:
          PASSWORD: ${{ startsWith(vars.REGISTRY, 'ghcr.io/') && github.token || secrets.REGISTRY_PASSWORD }}
      - run: ARCHITECTURES="x86_64 aarch64" deploy/scripts/publish "$REGISTRY" chart
      - run: helm push dist/gradefleet-*.tgz "oci://$REGISTRY/charts"
      - run: gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --notes-file CHANGELOG.md
        env:
          GH_TOKEN: ${{ github.token }}
