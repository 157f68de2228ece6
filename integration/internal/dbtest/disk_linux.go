package dbtest

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/listruns/listruns/integration/internal/server"
)

// A Disk is a small file system that a test can fill, and a server may write to.
type Disk struct{ Dir string }

const diskSize = 32 << 20

// NewDisk mounts one, or skips the test if that is not allowed.
func NewDisk(t testing.TB) Disk {
	t.Helper()
	dir, err := server.TempDir()
	require.NoError(t, err)
	t.Cleanup(func() { os.Remove(dir) })
	var owner unix.Stat_t
	require.NoError(t, unix.Stat(dir, &owner))
	if err := unix.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprintf("size=%d,mode=700,uid=%d", diskSize, owner.Uid)); err != nil {
		t.Skipf("cannot mount a tmpfs: %v", err)
	}
	t.Cleanup(func() { assert.NoError(t, unix.Unmount(dir, unix.MNT_DETACH)) })
	return Disk{Dir: dir}
}

// Fill takes all the space but for some bytes, and returns a function that frees it.
func (d Disk) Fill(t testing.TB, spare int64) (free func()) {
	t.Helper()
	filler := filepath.Join(d.Dir, "filler")
	require.ErrorIs(t, os.WriteFile(filler, make([]byte, diskSize), 0o600), unix.ENOSPC)
	info, err := os.Stat(filler)
	require.NoError(t, err)
	require.NoError(t, os.Truncate(filler, info.Size()-spare))
	return func() { require.NoError(t, os.Remove(filler)) }
}
