package secret

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func valuesOf(secrets []Secret) string {
	var values []string
	for _, s := range secrets {
		values = append(values, s.Value)
	}
	slices.Sort(values)
	return strings.Join(slices.Compact(values), " ")
}

func TestLooksSecret(t *testing.T) {
	for want, names := range map[bool]string{
		true: "PGPASSWORD DB_PASS GITHUB_PAT MYSQL_PWD SSHPASS AWS_SECRET_ACCESS_KEY SECRET_KEY_BASE API_KEY_2 TOKEN_PROD " +
			"_authToken client-secret db.password apiKey GPG_PASSPHRASE REDISCLI_AUTH VITE_CLIENT_SECRET INVITE_TOKEN",
		false: "PWD OLDPWD PATH MONKEY BYPASS COMPAT SSH_ASKPASS SSH_AUTH_SOCK KEY_FILE TOKEN_URL MAX_TOKENS GIT_CONFIG_KEY_0 " +
			"CACHE_KEY sortKey STRIPE_PUBLISHABLE_KEY GIT_AUTHOR_NAME NEXT_PUBLIC_API_KEY VITE_MAP_TOKEN REACT_APP_KEY",
	} {
		for name := range strings.FieldsSeq(names) {
			if LooksSecret(name) != want {
				t.Errorf("%s: want %v", name, want)
			}
		}
	}
}

func TestInEnv(t *testing.T) {
	for pair, want := range map[string]string{
		"DATABASE_URL=postgres://app:p%40ssw0rd!@db/app":          "p%40ssw0rd! p@ssw0rd!",
		"REDIS_URL=redis://:with@sign1@cache:6379":                "with@sign1",
		"ORIGIN=https://ghp_a1b2c3d4e5f6@example.com/x.git":       "ghp_a1b2c3d4e5f6",
		"JDBC=jdbc:postgresql://db/app?user=a&password=swordfish": "swordfish",
		"DATABASE_URL=postgres://postgres:postgres@db/app":        "",
		"ORIGIN=ssh://deployment@example.com:22/x.git":            "",
		"PAGE=http://localhost:8080/users/a@example.com":          "",
		"POSTGRES_PASSWORD=postgres":                              "",
		"SSH_KEY=/home/me/.ssh/id_ed25519":                        "",
		"DB_PASS=$ecretly-mine":                                   "$ecretly-mine",
	} {
		if got := valuesOf(InEnv([]string{pair})); got != want {
			t.Errorf("%s: got %q, want %q", pair, got, want)
		}
	}
}

func TestInCommandsAndAnswers(t *testing.T) {
	for text, want := range map[string]string{
		`PGPASSWORD='sword fish' psql && deploy --api-token=abcdefgh; x`: "abcdefgh sword fish",
		`PGPASSWORD=$DB_PASSWORD psql postgres://app:${DB_PASS}@db`:      "",
		`API_TOKEN="$(cat token)" NODE_ENV=development make`:             "",
		"Use sk-live-4eC39HqLyjWDarj7, please":                           "sk-live-4eC39HqLyjWDarj7",
		"Use the table events_2024_01 and internationalization":          "",
	} {
		if got := valuesOf(InAnswer(text)); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestInFiles(t *testing.T) {
	keyLine := strings.Repeat("MIIEvQIB", 8)
	for _, test := range []struct{ name, content, want string }{
		{".env", `NODE_ENV=development
DB_HOST=db-prod1234567890.example.com
API=https://a1b2c3d4e5f6g7.example.com/v1
MODEL=large-4-5-20250929
DB_NAME=shop_test_2024
CLIENT_ID=a1b2c3d4e5f6g7h8
CACHE=/var/cache/a1b2c3d4e5f6
API_KEY=your-key-here
OTHER_KEY=${API_KEY}
EMPTY_KEY=
JWT_SECRET=development
NEXT=something-else
VITE_ANALYTICS=a1b2c3d4e5f6g7h8
NEXT_PUBLIC_ANON_KEY=a1b2c3d4e5f6g7h8
`, ""},
		{".env.local", "export A_TOKEN=\"in quotes\" # why\r\nB_PASS = unquoted # why\r\n# OLD_KEY='commented'\r\nSTRIPE=sk_live_a1b2c3d4\r\n",
			"commented in quotes sk_live_a1b2c3d4 unquoted"},
		{"api/.env", "HOOK=https://example.com/T0/a1b2c3d4e5f6\nDB=mysql://u:swordfish@db\n", "https://example.com/T0/a1b2c3d4e5f6 swordfish"},
		{".npmrc", "//example.com/:_authToken=npm-abcdefgh\n", "npm-abcdefgh"},
		{".netrc", "machine a login somebody password swordfish\nmachine b\n  password \"two words\"\n", "swordfish two words"},
		{"db/.pgpass", "# host:port:database:user:password\nlocalhost:5432:app:somebody:swordfish\r\n*:*:*:me:with\\:colon\n", `swordfish with:colon with\:colon`},
		{"package-lock.json", `{"registry-auth-token": "^10.12.0"}`, ""},
		{"notes.txt", "The password expiration is a year.\n", ""},
		{"db.yml", "test:\n  password: swordfish\n  host: localhost\n", "swordfish"},
		{"app.json", `{"db":{"user":"somebody","password":"swordfish"},"key":"ordinary"}`, "swordfish"},
		{"local.py", "SECRET_KEY = 'swordfish'\nAPI_TOKEN = load_token()\n", "swordfish"},
		{"master.key", "abcdefabcdef\n", "abcdefabcdef"},
		{".python-version", "pypy3.10-7.3.12\n", ""},
		{"id.pem", "-----BEGIN PRIVATE KEY-----\n" + keyLine + "\n-----END PRIVATE KEY-----\n", keyLine},
		{"node_modules/x/a.json", `{"token": "identifier"}`, ""},
	} {
		root := t.TempDir()
		path := filepath.Join(root, test.name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(test.content), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := valuesOf(InFiles(root, []string{test.name, "missing"})); got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func TestMaskURLs(t *testing.T) {
	const text, want = "no amqp://me:pw@mq/x, git@host:a or http://h:80/@me", "no amqp://me:***@mq/x, git@host:a or http://h:80/@me"
	if got := MaskURLs(text); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
