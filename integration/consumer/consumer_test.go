// Package consumer_test uses the library as a module outside the checkout does.
package consumer_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/integration/internal/server"
)

const (
	root    = "../.."
	library = "github.com/listruns/listruns"
	version = "v0.1.0"
)

// The outside module is the program of the README, today's or the first
// release's, with this test.
const servesAPage = `package main

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	_ "github.com/listruns/listruns/runlist/history"
	_ "github.com/listruns/listruns/storage/sqlstore"
	_ "github.com/listruns/listruns/storagetest"
	_ "github.com/listruns/listruns/storagetest/endpoint"
)

func TestPage(t *testing.T) {
	go main()
	req, _ := http.NewRequest("GET", "http://ADDR/runs", nil)
	req.Header.Set("Authorization", "Bearer demo")
	resp, err := http.DefaultClient.Do(req)
	for ; err != nil; resp, err = http.DefaultClient.Do(req) {
		time.Sleep(time.Millisecond)
	}
	if body, _ := io.ReadAll(resp.Body); !strings.HasPrefix(string(body), "{\"runs\":[{\"runId\":\"acme/") {
		t.Fatal(string(body))
	}
}
`

func run(t *testing.T, dir string, env []string, command ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(t, err, "%v\n%s%s", command, out, &stderr)
	return strings.TrimSpace(string(out))
}

func write(t *testing.T, path, text string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}

// consume builds and runs the outside module. It has a module cache of its own,
// so that no other build ever sees this version, and gets the library's
// dependencies from the machine's cache, so that it needs no network.
func consume(t *testing.T, program, proxy string, env ...string) {
	run(t, root, []string{"GOWORK=off"}, "go", "mod", "download")
	proxy += cacheProxy(t)
	env = append(env, "GOWORK=off", "GOFLAGS=-mod=mod -modcacherw -trimpath", "GOSUMDB=off", "CGO_ENABLED=0", "GOPROXY="+proxy, "GOMODCACHE="+t.TempDir())

	port, err := server.FreePort()
	require.NoError(t, err)
	addr, dir := fmt.Sprint("127.0.0.1:", port), t.TempDir()
	main, err := os.ReadFile(program)
	require.NoError(t, err)
	write(t, dir+"/main.go", strings.Replace(string(main), "127.0.0.1:8080", addr, 1))
	write(t, dir+"/main_test.go", strings.Replace(servesAPage, "ADDR", addr, 1))
	write(t, dir+"/go.mod", "module outside\n\ngo 1.26.0\n\nrequire "+library+" "+version+"\n")
	run(t, dir, env, "go", "test", "-vet=off", "-timeout=1m", ".")

	linked := strings.Fields(run(t, dir, env, "go", "list", "-deps", "-test", "-f", "{{with .Module}}{{.Path}}{{end}}", "."))
	slices.Sort(linked)
	assert.Equal(t, []string{library, "github.com/oklog/ulid/v2", "golang.org/x/crypto", "golang.org/x/sys", "outside"}, slices.Compact(linked))
}

// cacheProxy returns the machine's module cache as a GOPROXY.
func cacheProxy(t *testing.T) string {
	return "file://" + filepath.ToSlash(run(t, root, nil, "go", "env", "GOMODCACHE")) + "/cache/download"
}

// newRepository commits a copy of the checkout. With env, Go and git find the library there.
func newRepository(t *testing.T) (repository string, env []string) {
	if _, err := exec.LookPath("git"); err != nil {
		dbtest.Missing(t, "git is not installed")
	}
	repository = t.TempDir()
	require.NoError(t, os.CopyFS(repository, os.DirFS(root)))
	// In a linked worktree .git is a file, whose copy would lead git to the real repository.
	require.NoError(t, os.RemoveAll(filepath.Join(repository, ".git")))
	config := filepath.Join(t.TempDir(), "gitconfig")
	write(t, config, "[user]\nname = test\nemail = test@example.com\n[url \"file://"+filepath.ToSlash(repository)+"\"]\ninsteadOf = https://"+library+"\n")
	env = []string{"GIT_CONFIG_GLOBAL=" + config, "GOPRIVATE=" + library, "GIT_ALLOW_PROTOCOL=file"}
	for _, args := range [][]string{{"init"}, {"add", "."}, {"commit", "-m", "test"}} {
		run(t, repository, env, append([]string{"git"}, args...)...)
	}
	return repository, env
}

func TestFromGit(t *testing.T) {
	repository, env := newRepository(t)
	run(t, repository, env, "git", "tag", version)
	consume(t, root+"/examples/minimal/main.go", "", env...)
}

func TestFromAModuleZip(t *testing.T) {
	proxy := t.TempDir()
	base := filepath.Join(proxy, library, "@v", version)
	goMod, err := os.ReadFile(root + "/go.mod")
	require.NoError(t, err)
	var archive strings.Builder
	require.NoError(t, zip.CreateFromDir(&archive, module.Version{Path: library, Version: version}, root))
	write(t, base+".zip", archive.String())
	write(t, base+".mod", string(goMod))
	write(t, base+".info", `{"Version":"`+version+`"}`)
	consume(t, "testdata/first_readme.go", "file://"+filepath.ToSlash(proxy)+",")
}

func TestTheREADMEShowsTheMinimalExample(t *testing.T) {
	readme, err := os.ReadFile(root + "/README.md")
	require.NoError(t, err)
	main, err := os.ReadFile(root + "/examples/minimal/main.go")
	require.NoError(t, err)
	assert.LessOrEqual(t, strings.Count(string(main), "\n"), 40)
	assert.Contains(t, string(readme), string(main[strings.Index(string(main), "func main"):]))
}
