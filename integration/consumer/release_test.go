package consumer_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAReleasedToolInstallsFromGit(t *testing.T) {
	const next = "v0.2.0"
	repository, env := newRepository(t)
	run(t, root+"/cmd/listruns", []string{"GOWORK=off"}, "go", "mod", "download")
	head := run(t, repository, env, "git", "rev-parse", "HEAD")

	run(t, repository, env, "scripts/release", next)
	assert.Equal(t, "cmd/listruns/"+next+"\n"+next, run(t, repository, env, "git", "tag"))
	assert.Equal(t, head, run(t, repository, env, "git", "rev-parse", "HEAD"))
	assert.Empty(t, run(t, repository, env, "git", "status", "--porcelain"))
	for version, want := range map[string]string{next: "exists", "0.3": "such as v0.2.0", "v2.0.0": "such as v0.2.0"} {
		again := exec.CommandContext(t.Context(), filepath.Join(repository, "scripts/release"), version)
		again.Env = append(os.Environ(), env...)
		out, err := again.CombinedOutput()
		require.Error(t, err, version)
		assert.Contains(t, string(out), want)
	}

	bin := t.TempDir()
	env = append(env, "GOBIN="+bin, "GOFLAGS=-modcacherw -trimpath", "GOSUMDB=off", "CGO_ENABLED=0", "GOPROXY="+cacheProxy(t), "GOMODCACHE="+t.TempDir())
	tool := library + "/cmd/listruns@" + next
	if os.Getenv("LISTRUNS_LONG") == "" {
		// This does all but compile SQLite once more: it fetches each module, checks its sum and loads each package.
		run(t, bin, env, "go", "install", "-n", tool)
		return
	}
	run(t, bin, env, "go", "install", tool)
	assert.Equal(t, "listruns version "+next, run(t, bin, nil, "./listruns", "--version"))
}
