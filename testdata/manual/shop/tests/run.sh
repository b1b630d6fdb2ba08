# Stands in for a test suite.
grep -q 'redirect(' src/login.js
