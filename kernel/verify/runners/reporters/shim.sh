#!/bin/sh
# Stands before the program named in $1, and makes it leave a report if it is to run tests.
kk=${0%/*}
kk=${kk%/bin/..}
program=$1
shift

drop() { # Takes the text $2 out of the variable named $1.
  eval "kk_value=\${$1-}"
  case $kk_value in *"$2"*) export "$1=${kk_value%%"$2"*}${kk_value#*"$2"}" ;; esac
}

kk_path=$PATH
while case $PATH in *"$kk/bin:"*) true ;; *) false ;; esac; do drop PATH "$kk/bin:"; done
kk_real=$(command -v "$program") || kk_real=$program
kk_plain_path=$PATH
PATH=$kk_path
[ "${KK_EXCHANGE-}" = "$kk" ] || exec "$kk_real" "$@"

begin() { # Opens a report. A runner that the tests themselves start must not leave one.
  kk_report=$(mktemp "$kk/reports/$1.XXXXXX")
  kk_out=$kk/out.${kk_report##*.}
  PATH=$kk_plain_path
  drop PYTEST_ADDOPTS "--junitxml=\"$kk/pytest\$PWD/report.xml\""
  unset KK_EXCHANGE
}

end() {
  printf '\nkk:exit %s\n' "$1" >> "$kk_report"
  exit "$1"
}

go_test() {
  shift
  if [ "${1-}" = -C ]; then cd "$2" && shift 2 || exit; fi
  kk_format=quiet
  for word; do
    case $word in -c | -h | -help | -list | -list=*) exec "$kk_real" test "$@" ;; esac
  done
  for word; do
    shift
    case $word in
      -failfast | --failfast) continue ;;
      -json | --json) kk_format=json ;;
      -v | -v=true) [ $kk_format = json ] || kk_format=verbose ;;
    esac
    set -- "$@" "$word"
  done
  [ -e "$kk/only/go" ] && set -- -run "^($(paste -s -d '|' "$kk/only/go"))\$" "$@"
  begin go
  # Go names packages by their import paths, and tests by no file.
  "$kk_real" list -m -f '{{.Path}} {{.Dir}}' 2> /dev/null | while read -r module folder; do
    folder=$(cd "$folder" && pwd -P) || continue
    echo "kk:module $module $folder"
    find "$folder" \( -name .git -o -name node_modules -o -name vendor \) -prune -o \
      -name '*_test.go' -exec grep -E '^func (Test|Example|Fuzz)' /dev/null {} +
  done > "$kk_report"
  # Go's cache of results does not notice a change outside the module, or to a program that a
  # test starts. Where neither can be, a cached result is as good as a new one.
  if [ "$(pwd -P)" != "$(cat "$kk/root")" ] || [ ! -e go.mod ] ||
    grep -rqE --include='*.go' '"os/exec"|/gexec"|/icmd"|/testscript"' .; then
    set -- -count=1 "$@"
  fi
  "$kk_real" test -json "$@" >> "$kk_report" 2> "$kk_out"
  kk_code=$?
  awk -v format=$kk_format '
    /^(kk:|\/)/ { next }
    format == "json" || !/^\{/ { print; next }
    { test = match($0, /"Package":"[^"]*","Test":"[^"\/]*/) ? substr($0, RSTART, RLENGTH) : "" }
    /"Action":"fail"/ { printf "%s", held[test]; held[test] = "" }
    match($0, /"Output":"([^"\\]|\\.)*/) {
      text = substr($0, RSTART + 10, RLENGTH - 10)
      gsub(/\\n/, "\n", text); gsub(/\\t/, "\t", text); gsub(/\\"/, "\"", text)
      if (format == "verbose" || (test == "" && text != "PASS\n")) printf "%s", text
      else if (test != "" && text !~ /^=== /) held[test] = held[test] text
    }' "$kk_report"
  cat "$kk_out" >&2
  { printf '\nkk:stderr\n' && cat "$kk_out"; } >> "$kk_report"
  end $kk_code
}

cargo_test() {
  for word; do
    case $word in
      --no-run | --list | -h | --help | --message-format*) exec "$kk_real" "$@" ;;
    esac
  done
  kk_added= kk_dashes=
  for word; do
    shift
    case $word in
      -q | --quiet | -v | -vv | --verbose | --no-fail-fast) continue ;;
      --) kk_dashes=1 ;;
    esac
    set -- "$@" "$word"
    case $kk_added$word in
      test | t) kk_added=1 && set -- "$@" --no-fail-fast --message-format=json-render-diagnostics ;;
    esac
  done
  if [ -e "$kk/only/cargo" ]; then
    [ "$kk_dashes" ] || set -- "$@" --
    # shellcheck disable=SC2046 # Each line is one name. The last name is that of no test.
    set -- "$@" $(cat "$kk/only/cargo") no-test
  fi
  begin cargo
  CARGO_TERM_QUIET=false CARGO_TERM_VERBOSE=false "$kk_real" "$@" > "$kk_report" 2>&1
  kk_code=$?
  grep -av '^{"reason":' "$kk_report"
  end $kk_code
}

build() { # Runs Maven or Gradle. start.sh collects the reports that they write.
  begin "$1"
  shift
  "$kk_real" "$@" > "$kk_report" 2>&1
  kk_code=$?
  cat "$kk_report"
  end $kk_code
}

case ${program##*/} in
  go) [ "${1-}" = test ] && go_test "$@" ;;
  cargo)
    for word; do
      case $word in [+-]*) ;; test | t) cargo_test "$@" ;; *) break ;; esac
    done
    ;;
  mvn | mvnw)
    for word; do
      case $word in
        test | *:test | verify | package | install | integration-test)
          build maven --fail-at-end "$@" -Dsurefire.skipAfterFailureCount=0
          ;;
      esac
    done
    ;;
  gradle | gradlew)
    for word; do
      case ${word##*:} in
        test | *Test | check | build) build gradle --init-script "$kk/init.gradle" "$@" ;;
      esac
    done
    ;;
  node)
    case ${NODE_OPTIONS-} in
      *"$kk/node.cjs"*) ;;
      *) export NODE_OPTIONS="--require=\"$kk/node.cjs\"${NODE_OPTIONS:+ $NODE_OPTIONS}" ;;
    esac
    # Node's own runner reads its options before it loads any module, so they are added here.
    for word; do
      [ "$word" = --test ] || continue
      kk_options=$("$kk_real" "$kk/node.cjs" "$@") || break
      begin node
      export KK_REPORT="$kk_report"
      eval "set -- $kk_options \"\$@\""
      break
    done
    ;;
  *)
    case ${PYTHONPATH-} in
      "$kk/python"*) ;;
      *) export PYTHONPATH="$kk/python${PYTHONPATH:+:$PYTHONPATH}" ;;
    esac
    ;;
esac
exec "$kk_real" "$@"
