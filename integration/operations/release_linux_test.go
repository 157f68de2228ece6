package operations_test

import (
	"bufio"
	"io"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/hosttest"
	"github.com/listruns/listruns/storage"
)

// A release is an earlier one, whose reference host can be built from git's history.
type release struct {
	commit    string
	hasLabels bool
	host      string // the program, once it is built
}

var releases = []release{{commit: "43058d0"}, {commit: "e7b3b71", hasLabels: true}}

func (r *release) build(t testing.TB) {
	source := t.TempDir()
	archive := filepath.Join(source, "source.tar")
	must(t, exec.CommandContext(t.Context(), "git", "-C", "../..", "archive", "-o", archive, r.commit))
	must(t, exec.CommandContext(t.Context(), "tar", "-C", source, "-xf", archive))
	r.host = filepath.Join(source, "host.exe")
	must(t, exec.CommandContext(t.Context(), "go", "-C", source, "build", "-o", r.host, "./examples/host"))
}

func (r *release) command(t testing.TB, store hosttest.Store, name string, args ...string) *exec.Cmd {
	return exec.CommandContext(t.Context(), r.host, append([]string{name, "--store", string(store)}, args...)...)
}

// put has the release write runs.
func (r *release) put(t testing.TB, store hosttest.Store, runs iter.Seq[storage.Run]) {
	file, err := os.CreateTemp(t.TempDir(), "runs")
	require.NoError(t, err)
	defer os.Remove(file.Name())
	defer file.Close()
	buffer := bufio.NewWriter(file)
	for run := range runs {
		if !r.hasLabels {
			run.Labels = nil
		}
		line, err := run.AppendItem(nil)
		require.NoError(t, err)
		_, err = buffer.Write(append(line, '\n'))
		require.NoError(t, err)
	}
	require.NoError(t, buffer.Flush())
	_, err = file.Seek(0, io.SeekStart)
	require.NoError(t, err)
	cmd := r.command(t, store, "import", "-")
	cmd.Stdin = file
	must(t, cmd)
}
