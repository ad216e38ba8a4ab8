#!/bin/sh
# Commits before/, lays after/ over it and grades the change. Options go to `gradefleet grade`.
set -eu
example=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

mkdir "$scratch/shop"
cd "$scratch/shop"
cp "$example"/before/* .
git init --quiet
git add .
git -c user.name=example -c user.email=example@example.org -c commit.gpgsign=false commit --quiet -m Before
cp "$example"/after/* .

gradefleet grade "$example" . --since HEAD "$@"
