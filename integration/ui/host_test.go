package ui_test

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/hosttest"
)

func TestSigningInToTheReferenceHost(t *testing.T) {
	store := hosttest.SQLite(t)
	store.Must(t, "migrate")
	token := store.Key(t, "acme")
	b := newTab(t, store.Serve(t).URL)
	b.open("/ui/?status=failed")
	b.follow("main a", "Sign in")
	b.click("[name=token]", "")
	b.loading(func() { b.press(token + kb.Enter) })
	b.see(".tenant, .tabs [aria-current]", "acme", "Failed 0")
	assert.Equal(t, "listruns_zone=UTC", eval[string](b, "document.cookie"), "no script can read the session")

	b.follow("button", "Sign out")
	b.open("/ui/?status=failed")
	b.see("h2", "You are signed out")
}

var screenshot = flag.String("screenshot", "", "write the README's screenshot to this `file`")

// TestScreenshot opens the demo, as the README tells its reader to.
func TestScreenshot(t *testing.T) {
	if *screenshot == "" {
		t.Skip("give -screenshot FILE")
	}
	demo := hosttest.Command(t, "demo", "--addr", "127.0.0.1:0")
	demo.Dir = t.TempDir()
	server := hosttest.Start(t, demo)
	var link string
	for !strings.HasPrefix(link, server.URL+"/ui/") {
		var err error
		link, err = server.Stdout.ReadString('\n')
		require.NoError(t, err)
	}
	b := newTab(t, "")
	b.do(chromedp.EmulateViewport(1280, 640, chromedp.EmulateScale(1.5)))
	b.setTheme("light")
	b.open(strings.TrimSpace(link))
	b.open(server.URL + "/ui/?status=failed&last=7d")
	png, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(*screenshot, png, 0o644))
}
