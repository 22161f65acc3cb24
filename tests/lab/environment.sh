# shellcheck shell=bash
# Sourced by `run` and `lint`, with $lab set to this directory.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/schedwatch-lab

# Installs those of the named Debian packages that are missing.
need_packages() {
  local package missing=() as_root=()
  for package in "$@"; do
    dpkg-query --show --showformat '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
      missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  [ "$(id -u)" -eq 0 ] || as_root=(sudo)
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get -qq update
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq install --no-install-recommends "${missing[@]}" >/dev/null
}

# Installs a Debian package unless its program is already on the PATH.
need_program() {
  command -v "$1" >/dev/null || need_packages "$2"
}

need_java() {
  need_program javac openjdk-17-jdk-headless
  need_program mvn maven
}

# Puts the pinned Python tools first on the PATH.
use_python_tools() {
  local requirements=${lab:?}/requirements.txt venv
  venv=$cache/venv-$(sha256sum <"$requirements" | cut -c1-12)
  if [ ! -e "$venv/.complete" ]; then
    python3 -c 'import ensurepip' 2>/dev/null || need_packages python3 python3-venv
    python3 -m venv --clear "$venv"
    "$venv/bin/pip" install --quiet --requirement "$requirements"
    touch "$venv/.complete"
  fi
  PATH=$venv/bin:$PATH
}
