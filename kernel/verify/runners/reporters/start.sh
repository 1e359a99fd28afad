# Runs the command line in $1, in an environment that leads each test runner to its reporter.
kk=$(cd "$KK_EXCHANGE" && pwd -P)
KK_EXCHANGE=$kk
mkdir -p "$kk/reports"
pwd -P > "$kk/root"

# A shim must not make a program seem installed that is not.
for kk_shim in "$kk"/bin/*; do
  command -v "${kk_shim##*/}" > /dev/null || set -- "$@" "$kk_shim"
done
kk_line=$1
shift
rm -f "$@"
set --

export PATH="$kk/bin:$PATH"
export PYTHONPATH="$kk/python${PYTHONPATH:+:$PYTHONPATH}"
export NODE_OPTIONS="--require=\"$kk/node.cjs\"${NODE_OPTIONS:+ $NODE_OPTIONS}"
# Our plug-in takes this away again. It is for a pytest that was given another PYTHONPATH, and
# pytest fills in its own $PWD, so that the packages of a repository keep a report each.
export PYTEST_ADDOPTS="--junitxml=\"$kk/pytest\$PWD/report.xml\"${PYTEST_ADDOPTS:+ $PYTEST_ADDOPTS}"
for kk_section in testenv env_run_base tool.tox.env_run_base; do
  for kk_name in KK_EXCHANGE PYTHONPATH PYTEST_ADDOPTS; do
    export TOX_OVERRIDE="${TOX_OVERRIDE:+$TOX_OVERRIDE;}$kk_section.pass_env+=$kk_name"
  done
done

# pipes.py puts calls of these three into the line. 141 is the status of death by SIGPIPE.
kk_note() { case $1 in 0 | 141) ;; *) echo "$1" > "$kk/failed.$2" ;; esac; }
# Some programs exit with an error of their own when `head` stops reading.
kk_relay() { cat || : > "$kk/cut.$1"; }
kk_status() {
  kk_code=$1
  if [ "$1" = 0 ] && [ -e "$kk/failed.$2" ] && [ ! -e "$kk/cut.$2" ]; then
    read -r kk_code < "$kk/failed.$2"
  fi
  rm -f "$kk/failed.$2" "$kk/cut.$2"
  return "$kk_code"
}

(eval "$kk_line")
kk_exit=$?

kk_count=0
kk_keep() { # The runner, the folder in which it ran, and its file of JUnit XML.
  kk_count=$((kk_count + 1))
  { echo "kk:xml $2" && cat "$3"; } > "$kk/reports/$1.xml$kk_count"
}
if [ -d "$kk/pytest" ]; then
  find "$kk/pytest" -name report.xml | while IFS= read -r kk_file; do
    kk_folder=${kk_file#"$kk/pytest"}
    kk_keep pytest "${kk_folder%/*}" "$kk_file"
  done
  rm -rf "$kk/pytest"
fi
# Maven and Gradle leave their reports in the checkout, beside those of earlier runs.
for kk_build in "$kk"/reports/maven.* "$kk"/reports/gradle.* mvnw gradlew */mvnw */gradlew; do
  [ -e "$kk_build" ] || continue
  find . \( -name .git -o -name node_modules -o -name src -o -name classes -o -name test-classes \) \
    -prune -o -name 'TEST-*.xml' -newer "$kk/root" -print | while IFS= read -r kk_file; do
    case $kk_file in
      */surefire-reports/* | */failsafe-reports/*) kk_keep maven "$kk_file" "$kk_file" ;;
      */test-results/*) kk_keep gradle "$kk_file" "$kk_file" ;;
    esac
  done
  break
done
exit "$kk_exit"
