#!/bin/sh
# Usage: make_archive.sh FOLDER OBJECT...
# Makes libmemreel-recorder.a in FOLDER from the recorder's objects, and beside it the linker's options.
# CXX, NM, OBJCOPY and AR name the tools.
set -eu
export LC_ALL=C
folder=$1
shift
mkdir -p "$folder"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
object=$work/memreel-recorder.o

# The program may have the same inline functions, and its linker must not merge them with these.
"$CXX" -r -nostdlib -fuse-ld=bfd -Wl,--force-group-allocation,--build-id=none \
    -T "$(dirname "$0")/recorder.ld" "$@" -o "$work/joined.o"

# Only the wrappers and the start stay global. The hooks also give up libc's names, for debuggers' sake.
"$NM" --extern-only "$work/joined.o" | awk '
    { name = $NF }
    sub(/^memreel_outer_/, "", name) { print $NF, name; next }
    NF == 3 && name !~ /^(_ZN|_ZZ|_ZG|__wrap_|memreel_)/ { print name, "memreel_own_" name }' >"$work/names"
"$OBJCOPY" --strip-debug --redefine-syms="$work/names" --wildcard \
    --keep-global-symbol='__wrap_*' --keep-global-symbol=memreel_start_static "$work/joined.o" "$object"

# With -u the linker takes what the recorder needs from the first library that has it, wherever the archive is
# on its command line.
{
    printf '%s\n' --eh-frame-hdr '-u memreel_start_static'
    "$NM" --extern-only "$object" | awk '
        { name = $NF }
        sub(/^__wrap_/, "", name) { print "--wrap=" name }
        $1 == "U" && name !~ /^(_GLOBAL_OFFSET_TABLE_|__ehdr_start)$/ { sub(/^__real_/, "", name); print "-u " name }'
} >"$folder/static.options"

rm -f "$folder/libmemreel-recorder.a"
"$AR" rcsD "$folder/libmemreel-recorder.a" "$object"
