# Runs the command in $1, and writes the outcome of each test that it names as a JUnit report.
here=.sealrun-check
[ ! -f $here/first.sh ] || sh $here/first.sh
# These make pytest and Go name every test. A newer `go vet` would refuse much older code.
export PYTEST_ADDOPTS="$PYTEST_ADDOPTS -rpfE" GOFLAGS="$GOFLAGS -v -count=1 -vet=off"
# Not a pipe, which a server that a test leaves running would hold open.
output=${TMPDIR:-/tmp}/sealrun-check-output
sh -c "$1" >"$output" 2>&1
code=$?
cat "$output"
{
    echo '<testsuite><testcase name="the command exits 0">'
    [ $code = 0 ] || echo '<failure/>'
    echo '</testcase>'
    LC_ALL=C awk -f $here/outcomes.awk "$output"
    echo '</testsuite>'
} >$here/report.xml
exit $code
