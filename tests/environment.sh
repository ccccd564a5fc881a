# shellcheck shell=bash
# Source this from the repository root: it puts the pinned Python tools on PATH.

environment=${XDG_CACHE_HOME:-$HOME/.cache}/hiparch-tests/python
if ! cmp -s tests/requirements.txt "$environment/requirements.txt"; then
  python3 -c 'import ensurepip' 2>/dev/null || python3 -m tests.provision python3-venv
  python3 -m venv --clear "$environment"
  "$environment/bin/pip" install --quiet --disable-pip-version-check -r tests/requirements.txt
  cp tests/requirements.txt "$environment"
fi
export PATH=$environment/bin:$PATH
