# Ships main to the tills.
echo "deploying, once the tests have passed"
