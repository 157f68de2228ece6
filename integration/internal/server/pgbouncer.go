package server

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"syscall"
)

// StartPgBouncer puts PgBouncer, in transaction mode and with few server
// connections, in front of the database at the URL dsn. It returns the URL to
// use instead.
func StartPgBouncer(dsn string) (pooled string, stop func(), err error) {
	program, err := Find("pgbouncer", "LISTRUNS_PGBOUNCER_BIN", "/usr/sbin")
	if err != nil {
		return "", nil, err
	}
	u, err := url.Parse(dsn)
	if err != nil {
		return "", nil, err
	}
	port, err := FreePort()
	if err != nil {
		return "", nil, err
	}
	dir, err := TempDir()
	if err != nil {
		return "", nil, err
	}
	target := fmt.Sprintf("host=%s port=%s user=%s", u.Hostname(), cmp.Or(u.Port(), "5432"), u.User.Username())
	if password, ok := u.User.Password(); ok {
		target += " password=" + password
	}
	config := fmt.Appendf(nil, `[databases]
* = %s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 3
server_round_robin = 1
`, target, port)
	u.Host = fmt.Sprint("127.0.0.1:", port)
	var process *Process
	if err = os.WriteFile(filepath.Join(dir, "pgbouncer.ini"), config, 0o644); err == nil {
		process, err = Start(dir, func() error { return ExecPostgres(u.String(), "SELECT 1") }, program, "pgbouncer.ini")
	}
	if err != nil {
		os.RemoveAll(dir)
		return "", nil, err
	}
	return u.String(), func() {
		process.Stop(syscall.SIGQUIT)
		os.RemoveAll(dir)
	}, nil
}
