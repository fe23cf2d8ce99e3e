# shellcheck shell=bash
# For trying a package as a new user would. Source it after tools/common.sh.
# shellcheck source=tests/interop/runtimes.sh
source tests/interop/runtimes.sh

# Makes $PROJECTS, an empty folder outside the checkout, and in it $REPOSITORY, which has committed
# what the checkout has now.
need_projects() {
  need_python_runtimes
  need_c_runtimes
  need_packages git
  export ORT_DYLIB_PATH=$C_RUNTIMES/lib/libonnxruntime.so
  PROJECTS=$(mktemp -d)
  trap 'chmod -R u+w "$PROJECTS"; rm -rf "$PROJECTS"' EXIT
  REPOSITORY=$PROJECTS/tensorbuf.git
  git init --quiet --bare --initial-branch=main "$REPOSITORY"
  local git=(git --git-dir="$REPOSITORY" --work-tree="$ROOT" -c user.name=test -c user.email=)
  "${git[@]}" add --all
  "${git[@]}" commit --quiet --message=test
}

# new_project EXAMPLE_FOLDER: moves to a new copy of it.
new_project() {
  local folder
  folder=$(mktemp -d --tmpdir="$PROJECTS")
  cp -r "$1/." "$folder"
  cd "$folder" || return
}

# embed_job COMMAND...
embed_job() { python "$ROOT/tests/interop/embed_job.py" "$@"; }
