# Git's clean filter for the names of covered files, under envsieve. $1 is the file's path.
refuse() {
  printf 'envsieve: %s stands in for a file with secrets, so git must not store it\n' "$1" >&2
  exit 1
}

# A cover has the sticky bit. If it is tracked, answer with the index's blob, so that git sees no change.
if [ -k "$1" ]; then
  size=$(git cat-file -s ":0:$1" 2>/dev/null) || refuse "$1"
  # The empty blob of `git add -N` is no such answer.
  [ "$size" -gt 0 ] || git cat-file -e "HEAD:$1" 2>/dev/null || refuse "$1"
  exec git cat-file blob ":0:$1"
fi

# A copy of a copy is told by its comment. As an example, it takes no real file's place.
case ${1##*/} in
  *example* | *sample* | *template*) ;;
  *)
    if grep -qsF 'is withheld: see `envsieve explain`' -- "$1"; then
      git ls-files --error-unmatch -- ":(literal)$1" >/dev/null 2>&1 || refuse "$1"
    fi
    ;;
esac
exec cat
