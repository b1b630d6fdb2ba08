expect() {
	want=$1
	shift
	got=$("$@")
	[ "$got" = "$want" ] || { echo "FAIL $*: got '$got', want '$want'"; exit 1; }
}
for file in lib/*.sh tests/*.sh; do . "./$file"; done
echo ok
