package cli_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/integration/internal/hosttest"
)

// The two parts of a password. A program that takes the second for a host stays on loopback.
const head, tail = "hunter2", "127.0.0.77"

// passwords have each character that means something in a URL or a DSN.
func passwords() []string {
	all := []string{head + tail, "12/" + tail, "12?" + tail, "12#" + tail, "/" + head, head + "%zz" + tail, head + "@" + tail + ":1,"}
	for _, c := range "@/?#&=:;, \"'\\\nЖ" {
		all = append(all, head+string(c)+tail)
	}
	return all
}

// spellings returns addresses of the database at u with a wrong user and a password.
func spellings(u *url.URL, password string) (addresses []string) {
	r := strings.NewReplacer("SCHEME", u.Scheme, "PASSWORD", password, "HOST", u.Host, "NAME", u.Path[1:])
	for _, form := range []string{
		"SCHEME://nobody:PASSWORD@HOST/NAME",
		"SCHEME://nobody:PASSWORD@HOST/NAME?connect_timeout=x&timeout=x",
		"SCHEME://HOST/NAME?user=nobody&password=PASSWORD",
		"SCHEME://" + u.User.Username() + "@HOST/NAME?Password=PASSWORD", // with which the server lets it in
		"SCHEME://HOST?user=nobody&password=PASSWORD",
		"SCHEME://HOST/NAME?user=nobody;password=PASSWORD",
		"SCHEME://" + u.User.Username() + "@HOST/NAME;pwd=PASSWORD",
		"jdbc:SCHEME://nobody:PASSWORD@HOST/NAME",
		"nobody:PASSWORD@tcp(HOST)/NAME",
		"user=nobody password='PASSWORD'",
		"sqlite:none.db?_auth_pass=PASSWORD",
	} {
		addresses = append(addresses, r.Replace(form))
	}
	return addresses
}

func failsDiscreetly(t *testing.T, result hosttest.Result, args ...string) {
	t.Helper()
	assert.NotZero(t, result.Exit, "%q", args)
	printed := result.Stdout + result.Stderr
	assert.NotContains(t, printed, head, "%q", args)
	assert.NotContains(t, printed, tail, "%q", args)
}

func TestNoPartOfAPasswordIsPrinted(t *testing.T) {
	dbtest.Each(t, []dbtest.Backend{postgres, mariadb}, func(t *testing.T, b dbtest.Backend) {
		u, err := url.Parse(newDatabase(t, b).url)
		require.NoError(t, err)
		for i, password := range passwords() {
			for j, address := range spellings(u, password) {
				if j > 0 && (i+j)%dbtest.Size(7, 1) != 0 {
					continue
				}
				failsDiscreetly(t, listruns(t, "map", "--db", address), address)
				if b.Name == postgres.Name {
					failsDiscreetly(t, hosttest.Store(address).Try(t, nil, "repair"), "host", address)
				}
			}
		}
	})
}

func TestAPasswordInTheWrongPlaceIsNotPrinted(t *testing.T) {
	db := newDatabase(t, sqlite, jobs...).url
	store := string(hosttest.SQLite(t))
	server, err := url.Parse(newDatabase(t, postgres).url)
	require.NoError(t, err)
	for _, address := range spellings(server, head+`@", `+tail) {
		for _, args := range [][]string{
			{address}, {"map", address}, {"map", "-db=" + address}, {"map", "--db", db, "--table", address},
			{"map", "--db", db, "--table", "jobs", "--tenant", address}, {"peek", "--addr", address}, {"list", "--url", address},
			append([]string{"map", "--db"}, strings.Fields(address)...), {"map", "-p" + head},
		} {
			failsDiscreetly(t, listruns(t, args...), args...)
		}
		for _, args := range [][]string{{address}, {"key", "--store", store, "--tenant", address}, {"import", "--store", store, address}} {
			failsDiscreetly(t, hosttest.Run(t, hosttest.Command(t, args...)), args...)
		}
	}
}

func TestAPasswordMayHaveAnAtSign(t *testing.T) {
	db := newDatabase(t, mariadb, jobs[0], `create user cli_ann@localhost identified by 'p@ss+word'`, `grant select on jobs to cli_ann@localhost`)
	t.Cleanup(func() {
		_, err := db.Exec(`drop user cli_ann@localhost`)
		assert.NoError(t, err)
	})
	u, err := url.Parse(db.url)
	require.NoError(t, err)
	for _, address := range []string{"mysql://cli_ann:p@ss+word@" + u.Host + u.Path, "mysql://" + u.Host + u.Path + "?user=cli_ann&password=p%40ss+word"} {
		result := listruns(t, "map", "--db", address, "--table", "jobs")
		assert.Zero(t, result.Exit, result.Stderr)
	}
}
