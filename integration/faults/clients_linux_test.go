package faults_test

import (
	"bufio"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/integration/internal/hosttest"
)

// A client is a connection that does only what it is told.
type client struct{ *net.TCPConn }

func dial(t *testing.T, host *hosttest.Server, text string) *client {
	t.Helper()
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(host.URL, "http://"))
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(patience)))
	_, err = io.WriteString(conn, text)
	require.NoError(t, err)
	return &client{conn.(*net.TCPConn)}
}

func request(path, token string) string {
	return "GET " + path + " HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer " + token + "\r\n\r\n"
}

// status reads an answer and hangs up.
func (c *client) status(t *testing.T) int {
	t.Helper()
	defer c.Close()
	resp, err := http.ReadResponse(bufio.NewReader(c), nil)
	require.NoError(t, err)
	defer resp.Body.Close()
	return resp.StatusCode
}

// reset hangs up as a process that has died does.
func (c *client) reset() {
	_ = c.SetLinger(0) // the host may have hung up first
	c.Close()
}

func TestClientsThatStallOrVanish(t *testing.T) {
	t.Parallel()
	hosttest.Each(t, func(t *testing.T, store hosttest.Store) {
		s := newSite(t, store)
		s.Import(t, runWith("large", 0, padding(6<<20))) // more than a socket's buffers hold
		host, large := s.Serve(t), s.Key(t, "large")
		l := startLoad(t, s, host, http.StatusServiceUnavailable)
		post := "POST /runs HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer " + s.token + "\r\nContent-Length: 18\r\n\r\n"

		// Of each kind there are more than the pool has connections.
		var stalled []*client
		for range 20 {
			for _, text := range []string{
				"", "GET /runs HTTP/1.1\r\nHo", post + "{", request("/runs", large),
				strings.TrimSuffix(request(history, s.token), "\r\n") + "Transfer-Encoding: chunked\r\n\r\n",
			} {
				stalled = append(stalled, dial(t, host, text))
			}
		}
		l.awaitService()

		random := rand.New(rand.NewPCG(9, 4))
		texts := []string{request(plain, s.token), request(history, s.token), request(ascending+"&count=true", s.token), post + `{"workflowId":"w"}`}
		for i := range dbtest.Size(400, 4000) {
			c := dial(t, host, texts[i%len(texts)])
			time.Sleep(time.Duration(random.Int64N(int64(2 * time.Millisecond))))
			c.reset()
		}
		l.verify()
		// The long form waits out the host's own timeouts instead.
		for _, c := range stalled[:dbtest.Size(len(stalled), 0)] {
			c.reset()
		}
		for line := range strings.Lines(host.Log()) {
			require.Contains(t, line, "deadline exceeded", "a client that leaves is no failure of the host's")
		}
		verifyNoLeak(t, s, host)
	})
}

func TestLeakChecksSeeAnOpenRequest(t *testing.T) {
	t.Parallel()
	store := hosttest.SQLite(t)
	store.Must(t, "migrate")
	token, host := store.Key(t, "acme"), store.Serve(t)
	assert.Zero(t, sockets(host))
	// Several, since one might be running at the moment of the dump.
	for range 8 {
		c := dial(t, host, "POST /runs HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer "+token+"\r\nExpect: 100-continue\r\nContent-Length: 9\r\n\r\n")
		_, err := c.Read(make([]byte, 1))
		require.NoError(t, err)
	}
	assert.Equal(t, 8, sockets(host))
	assert.NotEmpty(t, stuckGoroutines(t, host))
}
