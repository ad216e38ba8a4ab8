#!/bin/sh
# Stands in for g++ in the C++ image, and lets it use a precompiled header where that changes
# nothing.
#
# g++ itself passes over a precompiled header if code, a pragma or a macro that matters comes
# first. It does not check every option, so any option that is not listed here turns them off.

level=-O0 standard=gnu++17 is_output='' has_header=''
for argument; do
    if [ "$is_output" ]; then
        is_output=''
        case $argument in /dev/* | -) exec /usr/bin/g++ "$@" ;; *) continue ;; esac
    fi
    case $argument in
        -O[0-3]) level=$argument ;;
        -std=*) standard=${argument#-std=} ;;
        -o) is_output=yes ;;
        -c | -s | -w | -lm | -pipe | -static | -D?* | -pedantic | -pedantic-errors) ;;
        -Wall | -Wextra | -Werror | -Wpedantic | -Wshadow | -Wconversion | -Wno-*) ;;
        -* | @*) exec /usr/bin/g++ "$@" ;;
        *.cpp | *.cc | *.cxx)
            [ -f "$argument" ] || exec /usr/bin/g++ "$@"
            # Only a file's first #include can be precompiled.
            case $(grep -m1 '^[[:space:]]*#[[:space:]]*include' "$argument" 2>/dev/null) in
                *bits/stdc++.h* | *iostream*) has_header=yes ;;
            esac
            ;;
        *.o) ;;
        *) exec /usr/bin/g++ "$@" ;;
    esac
done

# In little memory, g++ would read a precompiled header from the disk over and over.
for file in /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes; do
    if [ -r $file ] && read -r bytes <$file && [ "$bytes" != max ]; then
        [ "$bytes" -ge $((256 << 20)) ] || exec /usr/bin/g++ "$@"
    fi
done

headers=/opt/precompiled/$standard$level
# These variables can put other headers in the place of those that were precompiled.
if [ "$has_header" ] && [ -d "$headers" ] && [ -z "$CPATH$CPLUS_INCLUDE_PATH" ]; then
    # A precompiled header forgets who included it and which warnings it turned off. So after an
    # error, or a message that names a system header, the plain compiler has the last word.
    if said=$(/usr/bin/g++ -isystem "$headers" "$@" 2>&1); then
        case $said in
            '') exit ;;
            */usr/* | */opt/precompiled/*) ;;
            *) printf '%s\n' "$said" >&2 && exit ;;
        esac
    fi
fi
exec /usr/bin/g++ "$@"
