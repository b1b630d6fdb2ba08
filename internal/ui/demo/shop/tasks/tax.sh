echo 'with_tax() { echo $(($1 * 120 / 100)); }' >lib/tax.sh
echo 'expect 1200 with_tax 1000' >tests/tax.sh
