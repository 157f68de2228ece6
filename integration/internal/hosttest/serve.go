package hosttest

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A Server is a host that is serving.
type Server struct {
	URL    string
	Cmd    *exec.Cmd
	Stdout *bufio.Reader // what follows the line "listening on"
	log    string
}

// Serve starts a server on s, with more environment variables if any.
func (s Store) Serve(t testing.TB, env ...string) *Server {
	t.Helper()
	cmd := s.Command(t, "serve", "--addr", "127.0.0.1:0")
	cmd.Env = append(os.Environ(), env...)
	return Start(t, cmd)
}

// Start starts a command that serves, and waits until it does.
func Start(t testing.TB, cmd *exec.Cmd) *Server {
	t.Helper()
	s := &Server{Cmd: cmd, log: filepath.Join(t.TempDir(), "stderr")}
	log, err := os.Create(s.log)
	require.NoError(t, err)
	defer log.Close()
	cmd.Stderr = log
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { s.Stop(os.Kill) })
	s.Stdout = bufio.NewReader(stdout)
	line, _ := s.Stdout.ReadString('\n')
	url, ok := strings.CutPrefix(strings.TrimSpace(line), "listening on ")
	require.True(t, ok, "the host printed %q\n%s", line, s.Log())
	s.URL = url
	return s
}

// Stop signals the server, waits for it and returns its exit status.
func (s *Server) Stop(signal os.Signal) int {
	if s.Cmd.ProcessState == nil {
		_ = s.Cmd.Process.Signal(signal) // it may have exited
		_ = s.Cmd.Wait()                 // the status is returned
	}
	return s.Cmd.ProcessState.ExitCode()
}

// Log returns what the server has written to standard error.
func (s *Server) Log() string {
	log, _ := os.ReadFile(s.log)
	return string(log)
}

// A Response is a whole answer.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

// Do sends a request, with a bearer token unless that is empty, and with
// headers given as key, value, key, value.
func (s *Server) Do(t testing.TB, method, path, token, body string, headers ...string) Response {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, s.URL+path, strings.NewReader(body))
	require.NoError(t, err)
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, err := http.DefaultClient.Do(req)
	require.NoError(t, err)
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	return Response{resp.StatusCode, resp.Header, data}
}

// Get sends a GET request.
func (s *Server) Get(t testing.TB, path, token string) Response {
	t.Helper()
	return s.Do(t, http.MethodGet, path, token, "")
}

// JSON returns the body as a JSON object.
func (r Response) JSON(t testing.TB) (v map[string]any) {
	t.Helper()
	require.NoError(t, json.Unmarshal(r.Body, &v), "%s", r.Body)
	return v
}
