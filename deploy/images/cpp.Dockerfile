FROM gradefleet/sandbox-base:latest

RUN install-packages gcc g++ libc6-dev

# Each standard and level of optimisation needs its own precompiled headers, of over 100 MB, so only
# the most usual ones get them. g++ looks for the header itself in the same folder when it is
# included a second time.
RUN for header in iostream bits/stdc++.h; do \
        echo "#include <$header>" > /tmp/header.h; \
        for flags in gnu++17-O0 gnu++17-O2 c++17-O2 gnu++20-O2; do \
            file=/opt/precompiled/$flags/$header; \
            mkdir -p "${file%/*}" \
            && echo "#include_next <$header>" > "$file" \
            && g++ "-std=${flags%-*}" "-${flags#*-}" -x c++-header /tmp/header.h -o "$file.gch" \
            || exit; \
        done; \
    done \
    && rm /tmp/header.h

COPY gxx.sh /usr/local/bin/g++
