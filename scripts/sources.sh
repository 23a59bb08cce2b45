# shellcheck shell=bash
# Sourced with FILE... as its arguments. Moves to the project's root and sorts the files, or all of the
# project's if there are none, into the arrays c_family, python, shell and web.

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
files=()
for file in "$@"; do
    files+=("$(realpath --canonicalize-existing --relative-to="$root" -- "$file")")
done
cd "$root" || exit
if (($# == 0)); then
    mapfile -t files < <(
        find . \( -path ./build -o -path './build-*' -o -name .git -o -name node_modules \) -prune \
            -o -type f -printf '%P\n' | sort
    )
fi

c_family=() python=() shell=() web=()
for file in "${files[@]}"; do
    [[ -f $file ]] || { echo "$file is not a file" >&2 && exit 2; }
    case $file in
        *.c | *.h | *.cpp | *.hpp) c_family+=("$file") ;;
        *.py) python+=("$file") ;;
        web/*.ts | web/*.tsx | web/*.js | web/*.mjs | web/*.css) web+=("$file") ;;
        *.sh) shell+=("$file") ;;
        *) [[ -x $file ]] && grep -qIx '#!/usr/bin/env bash' "$file" && shell+=("$file") ;;
    esac || true
done

# web_tool NAME ARGUMENT... runs a tool from npm.
web_tool() {
    scripts/install-web-packages all && "web/node_modules/.bin/$1" "${@:2}"
}
