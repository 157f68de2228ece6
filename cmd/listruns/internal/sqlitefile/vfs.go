package sqlitefile

import (
	"io"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"
)

// The names of the two file systems.
const (
	joinedName = "listruns-joined"
	aloneName  = "listruns-alone"
)

// errOtherWay says that a connection must be made the other way. It is a code that
// SQLite passes on, and makes itself only under Cygwin.
const errOtherWay = sqlite3.CANTOPEN_CONVPATH

var registerFileSystems = sync.OnceFunc(func() {
	system := vfs.Find("os").(vfs.VFSFilename)
	vfs.Register(joinedName, fileSystem{VFSFilename: system})
	vfs.Register(aloneName, fileSystem{VFSFilename: system, alone: true})
})

// A fileSystem creates, writes and deletes no file but SQLite's temporary ones.
type fileSystem struct {
	vfs.VFSFilename
	alone bool
}

func (fileSystem) Delete(string, bool) error { return nil }

func (s fileSystem) OpenFilename(name *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	if flags&vfs.OPEN_DELETEONCLOSE != 0 {
		return s.VFSFilename.OpenFilename(name, flags)
	}
	flags = flags&^(vfs.OPEN_READWRITE|vfs.OPEN_CREATE) | vfs.OPEN_READONLY

	// By now SQLite has a shared lock on the database, under which nobody removes these files.
	if flags&vfs.OPEN_WAL != 0 {
		hasLog := exists(name.String())
		if inUse := hasLog && exists(name.Database()+"-shm"); inUse == s.alone {
			return nil, flags, errOtherWay
		}
		if !hasLog {
			return emptyLog{}, flags, nil
		}
	}

	file, flags, err := s.VFSFilename.OpenFilename(name, flags)
	if err != nil || !s.alone {
		return file, flags, err
	}
	return &watchedFile{File: file, path: name.String()}, flags, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// A watchedFile fails a read if the file has changed since its first.
type watchedFile struct {
	vfs.File
	path  string
	first fs.FileInfo
}

// Lock pretends to grant an exclusive lock, which would keep the host out. The shared
// one does not, but it keeps the host from checkpointing when it closes the database.
func (f *watchedFile) Lock(level vfs.LockLevel) error {
	if level > vfs.LOCK_SHARED {
		return nil
	}
	if err := f.File.Lock(level); err != nil {
		return err
	}
	f.first = nil // SQLite trusts nothing that it read without the lock
	return nil
}

func (f *watchedFile) ReadAt(p []byte, offset int64) (n int, err error) {
	if f.first == nil {
		if f.first, err = settledInfo(f.path); err != nil {
			return 0, err
		}
	}
	n, err = f.File.ReadAt(p, offset)
	now, statErr := os.Stat(f.path)
	if statErr != nil || now.Size() != f.first.Size() || !now.ModTime().Equal(f.first.ModTime()) {
		return 0, ErrChanged
	}
	return n, err
}

// settledInfo describes a file, and returns when any further write would change its
// time of modification. File systems take that from a clock that moves in steps.
func settledInfo(path string) (fs.FileInfo, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	step := 20 * time.Millisecond
	if info.ModTime().Nanosecond() == 0 {
		step = 2 * time.Second
	}
	if age := time.Since(info.ModTime()); age.Abs() < step {
		time.Sleep(step - age)
	}
	return info, nil
}

// An emptyLog stands for a log that does not exist.
type emptyLog struct{}

func (emptyLog) ReadAt([]byte, int64) (int, error)               { return 0, io.EOF }
func (emptyLog) WriteAt([]byte, int64) (int, error)              { return 0, sqlite3.READONLY }
func (emptyLog) Truncate(int64) error                            { return sqlite3.READONLY }
func (emptyLog) Size() (int64, error)                            { return 0, nil }
func (emptyLog) Sync(vfs.SyncFlag) error                         { return nil }
func (emptyLog) Lock(vfs.LockLevel) error                        { return nil }
func (emptyLog) Unlock(vfs.LockLevel) error                      { return nil }
func (emptyLog) CheckReservedLock() (bool, error)                { return false, nil }
func (emptyLog) SectorSize() int                                 { return 0 }
func (emptyLog) DeviceCharacteristics() vfs.DeviceCharacteristic { return 0 }
func (emptyLog) Close() error                                    { return nil }
