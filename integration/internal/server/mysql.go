package server

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	_ "github.com/go-sql-driver/mysql" // registers "mysql"
)

// MySQL is a MySQL or MariaDB server whose root has no password.
type MySQL struct {
	Dir     string
	Port    int
	process *Process
}

// StartMariaDB starts the MariaDB in LISTRUNS_MARIADB_BIN, on PATH, or in
// Debian's place for it.
func StartMariaDB() (*MySQL, error) {
	daemon, err := Find("mariadbd", "LISTRUNS_MARIADB_BIN", "/usr/sbin")
	if err != nil {
		return nil, err
	}
	// Its tools are in bin/, beside its own directory or the same.
	base := filepath.Dir(filepath.Dir(daemon))
	return startMySQL(daemon, nil, filepath.Join(base, "bin", "mariadb-install-db"),
		"--basedir="+base, "--auth-root-authentication-method=normal", "--skip-test-db")
}

// StartMySQL starts the MySQL in LISTRUNS_MYSQL_BIN or on PATH.
func StartMySQL() (*MySQL, error) {
	daemon, err := Find("mysqld", "LISTRUNS_MYSQL_BIN", "/usr/sbin")
	if err != nil {
		return nil, err
	}
	version, err := exec.CommandContext(context.Background(), daemon, "--version").Output()
	if err != nil {
		return nil, fmt.Errorf("%s --version: %w", daemon, err)
	}
	if strings.Contains(string(version), "MariaDB") {
		return nil, fmt.Errorf("MySQL is %w, and %s is MariaDB; put MySQL's directory in LISTRUNS_MYSQL_BIN", ErrNotInstalled, daemon)
	}
	return startMySQL(daemon, []string{"--mysqlx=OFF", "--skip-log-bin"}, daemon, "--initialize-insecure")
}

func startMySQL(daemon string, options []string, installer string, installOptions ...string) (m *MySQL, err error) {
	m = new(MySQL)
	if m.Port, err = FreePort(); err != nil {
		return nil, err
	}
	if m.Dir, err = TempDir(); err != nil {
		return nil, err
	}
	// A server that starts deletes all temporary tables in its tmpdir, which
	// crashes a MariaDB that shares it.
	common := []string{
		"--no-defaults", "--datadir=" + filepath.Join(m.Dir, "data"), "--tmpdir=" + m.Dir,
		"--innodb-flush-log-at-trx-commit=0", "--innodb-doublewrite=0",
	}
	if err = Run(m.Dir, installer, append(common, installOptions...)...); err == nil {
		options = append(options, "--bind-address=127.0.0.1", "--port="+strconv.Itoa(m.Port),
			"--socket="+filepath.Join(m.Dir, "socket"), "--innodb-buffer-pool-size=512M")
		m.process, err = Start(m.Dir, func() error { return m.Exec("DO 1") }, daemon, append(common, options...)...)
	}
	if err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

// DSN returns root's DSN for a database, which may be empty.
func (m *MySQL) DSN(database string) string {
	return fmt.Sprintf("root@tcp(127.0.0.1:%d)/%s", m.Port, database)
}

// Exec runs one statement on a connection of its own.
func (m *MySQL) Exec(statement string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	db, err := sql.Open("mysql", m.DSN(""))
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, statement)
	return errors.Join(err, db.Close())
}

// Close stops the server and removes its files.
func (m *MySQL) Close() {
	if m.process != nil {
		m.process.Stop(os.Kill)
	}
	os.RemoveAll(m.Dir)
}
