package server

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

// A Firefox is a headless browser with a new profile.
type Firefox struct {
	URL string // for WebDriver BiDi
	Dir string // where it can save files

	process *Process
}

// firefoxPrefs keep the browser from every host that has a name, and spare it the work
// of starting a process for each tab.
const firefoxPrefs = `user_pref("network.dns.disabled", true);
user_pref("network.proxy.type", 0);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
user_pref("fission.autostart", false);
user_pref("dom.ipc.processCount", 1);
user_pref("dom.ipc.keepProcessesAlive.web", 1);
user_pref("dom.ipc.processPrelaunch.enabled", false);
user_pref("browser.download.alwaysOpenPanel", false);
user_pref("browser.formfill.enable", false);
user_pref("ui.prefersReducedMotion", 1);
`

// StartFirefox starts the Firefox in LISTRUNS_FIREFOX_BIN or on PATH.
func StartFirefox() (*Firefox, error) {
	program, err := Find("firefox", "LISTRUNS_FIREFOX_BIN")
	if err != nil {
		return nil, err
	}
	port, err := FreePort()
	if err != nil {
		return nil, err
	}
	dir, err := TempDir()
	if err != nil {
		return nil, err
	}
	f := &Firefox{URL: fmt.Sprintf("ws://127.0.0.1:%d/session", port), Dir: dir}
	if err = os.WriteFile(filepath.Join(dir, "user.js"), []byte(firefoxPrefs), 0o644); err == nil {
		f.process, err = Start(dir, listening(port), "env", "HOME="+dir, program,
			"--headless", "--no-remote", "--profile", dir, "--remote-debugging-port", strconv.Itoa(port), "about:blank")
	}
	if err != nil {
		os.RemoveAll(dir)
		return nil, err
	}
	return f, nil
}

// Close stops the browser and removes its files.
func (f *Firefox) Close() {
	f.process.Stop(syscall.SIGTERM)
	os.RemoveAll(f.Dir)
}

// listening returns a check that a port of 127.0.0.1 takes connections.
func listening(port int) func() error {
	return func() error {
		conn, err := new(net.Dialer).DialContext(context.Background(), "tcp", fmt.Sprint("127.0.0.1:", port))
		if err != nil {
			return err
		}
		return conn.Close()
	}
}
