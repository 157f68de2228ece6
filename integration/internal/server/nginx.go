package server

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// StartNginx puts nginx in front of the URL upstream, under a path of its own, and returns
// the URL to use instead. It compresses, and otherwise has its defaults: it buffers
// answers, speaks HTTP/1.0 to upstream, and does not pass on the browser's Host.
func StartNginx(path, upstream string) (proxied string, stop func(), err error) {
	program, err := Find("nginx", "LISTRUNS_NGINX_BIN", "/usr/sbin")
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
	config := fmt.Appendf(nil, `daemon off;
pid nginx.pid;
events {}
http {
	access_log off;
	client_body_temp_path body;
	proxy_temp_path proxy;
	fastcgi_temp_path fastcgi;
	uwsgi_temp_path uwsgi;
	scgi_temp_path scgi;
	gzip on;
	gzip_types *;
	server {
		listen 127.0.0.1:%d;
		location %s { proxy_pass %s; }
	}
}
`, port, path, upstream)
	var process *Process
	if err = os.WriteFile(filepath.Join(dir, "nginx.conf"), config, 0o644); err == nil {
		process, err = Start(dir, listening(port), program, "-p", dir, "-c", "nginx.conf", "-e", "stderr")
	}
	if err != nil {
		os.RemoveAll(dir)
		return "", nil, err
	}
	return fmt.Sprintf("http://127.0.0.1:%d%s", port, path), func() {
		process.Stop(syscall.SIGTERM)
		os.RemoveAll(dir)
	}, nil
}
