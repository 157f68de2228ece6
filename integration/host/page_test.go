package host_test

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/integration/internal/hosttest"
)

// A visitor follows redirects and keeps cookies.
type visitor struct {
	http.Client
	t    *testing.T
	root string
}

func newVisitor(t *testing.T, root string) *visitor {
	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	return &visitor{http.Client{Jar: jar}, t, root}
}

// A visit is where a request ended up.
type visit struct {
	status     int
	path, body string
	cookies    []*http.Cookie // that the last redirect set
}

// send posts a form, or else gets a page.
func (v *visitor) send(path string, form url.Values, headers ...string) visit {
	v.t.Helper()
	req, err := http.NewRequestWithContext(v.t.Context(), http.MethodGet, v.root+path, strings.NewReader(form.Encode()))
	require.NoError(v.t, err)
	if form != nil {
		req.Method, headers = http.MethodPost, append(headers, "Content-Type", "application/x-www-form-urlencoded")
	}
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, err := v.Do(req)
	require.NoError(v.t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	require.NoError(v.t, err)
	end := visit{status: resp.StatusCode, path: strings.TrimPrefix(resp.Request.URL.String(), v.root), body: string(body)}
	if redirect := resp.Request.Response; redirect != nil {
		end.cookies = redirect.Cookies()
	}
	return end
}

func TestSigningInAndOut(t *testing.T) {
	hosttest.Each(t, func(t *testing.T, store hosttest.Store) {
		store.Must(t, "migrate")
		store.Import(t, lines(0, 3))
		host, token := store.Serve(t), store.Key(t, "acme")
		v := newVisitor(t, host.URL)
		signIn := func(token string) *http.Cookie {
			page := v.send("/ui/sign-in", url.Values{"token": {" " + token + "\n"}, "next": {"/ui/?status=failed"}})
			require.Equal(t, []any{200, "/ui/?status=failed"}, []any{page.status, page.path})
			assert.Contains(t, page.body, "run-000000000000")
			return page.cookies[0]
		}
		replay := func(c *http.Cookie, path string) int {
			return host.Do(t, "GET", path, "", "", "Cookie", c.Name+"="+c.Value).Status
		}

		assert.Contains(t, v.send("/", nil).body, `name="token"`)
		assert.Equal(t, 200, v.send("/ui/?asset=page.css", nil).status)
		assert.Contains(t, v.send("/ui/?status=failed", nil).body, `href="/ui/sign-in?next=`)

		cookie := signIn(token)
		assert.Equal(t, []any{true, http.SameSiteLaxMode, "/ui/"}, []any{cookie.HttpOnly, cookie.SameSite, cookie.Path})
		assert.Equal(t, "/ui/", v.send("/", nil).path)
		for _, path := range []string{"/runs", "/runs/acme~2Frun-000000000000", "/host/example/runs", "/host/example/runs/summary", historyPath} {
			assert.Equal(t, []int{401, 401}, []int{replay(cookie, path), host.Get(t, path, cookie.Value).Status}, "the cookie does not open %s", path)
		}

		assert.Equal(t, 403, v.send("/ui/sign-out", url.Values{}, "Sec-Fetch-Site", "cross-site").status)
		assert.Equal(t, 200, replay(cookie, "/ui/"))
		assert.Equal(t, "/ui/sign-in", v.send("/ui/sign-out", url.Values{}).path)
		assert.Equal(t, 401, replay(cookie, "/ui/"), "a copy of the cookie ends too")

		cookie = signIn(token)
		dbtest.Exec(t, store.Connect(t), "UPDATE host_sessions SET expires_at_ms = 1")
		assert.Equal(t, 401, replay(cookie, "/ui/"))

		cookie = signIn(token)
		store.Must(t, "revoke", token)
		assert.Equal(t, 401, replay(cookie, "/ui/"))
		assert.Empty(t, host.Log())
	})
}

func TestSignInRefusals(t *testing.T) {
	store := hosttest.SQLite(t)
	store.Must(t, "migrate")
	host, token, revoked := store.Serve(t), store.Key(t, "acme"), store.Key(t, "acme")
	store.Must(t, "revoke", revoked)
	v := newVisitor(t, host.URL)
	for bad, want := range map[string]string{
		"": "not valid", token + "x": "not valid", revoked: "revoked", store.Key(t, "acme", "--scopes", "runs:create"): "lacks the scope",
	} {
		form := v.send("/ui/sign-in", url.Values{"token": {bad}, "next": {`"><script>`}})
		assert.Contains(t, form.body, want)
		assert.NotContains(t, form.body, "<script>")
	}
	assert.Equal(t, 403, v.send("/ui/sign-in", url.Values{"token": {token}}, "Sec-Fetch-Site", "cross-site").status)
	assert.Equal(t, "/ui/sign-in?token="+token, v.send("/ui/sign-in?token="+token, nil).path, "a link does not sign in")
	assert.Equal(t, "/ui/sign-in", v.send("/ui/", nil).path)

	v.CheckRedirect = func(r *http.Request, _ []*http.Request) error {
		assert.Equal(t, host.URL+"/ui/", r.URL.String())
		assert.True(t, r.Response.Cookies()[0].Secure)
		return http.ErrUseLastResponse
	}
	for _, next := range []string{"//elsewhere.invalid/ui/", "https://elsewhere.invalid", `/ui/../\elsewhere.invalid`} {
		assert.Equal(t, 303, v.send("/ui/sign-in", url.Values{"token": {token}, "next": {next}}, "X-Forwarded-Proto", "https").status)
	}
	throughASilentProxy := v.send("/ui/sign-in", url.Values{"token": {token}}, "Origin", "https://runs.example", "Sec-Fetch-Site", "same-origin")
	assert.Equal(t, 303, throughASilentProxy.status)
}
