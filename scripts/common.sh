# shellcheck shell=bash
# What the test scripts share. Sourcing it moves to the top of the checkout.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
export PYTHONDONTWRITEBYTECODE=1
target=${CARGO_TARGET_DIR:-$PWD/target}

# python_with NAME: prints the interpreter of an environment that holds scripts/NAME/requirements.txt.
python_with() {
    local venv=$target/python/$1 requirements=scripts/$1/requirements.txt
    if ! cmp -s "$requirements" "$venv/installed.txt"; then
        python3 -m venv "$venv" >&2 &&
            "$venv/bin/pip" install --quiet --disable-pip-version-check --requirement "$requirements" >&2 &&
            cp "$requirements" "$venv/installed.txt" || return
    fi
    echo "$venv/bin/python"
}

# Always the whole workspace, so that no dependency is built again with other features.
build() { cargo test --locked --workspace --no-run --quiet; }

# ignored_tests FILTER...: runs the tests that need more than `cargo test` has.
ignored_tests() { cargo test --locked --workspace --tests -- --ignored "$@"; }
