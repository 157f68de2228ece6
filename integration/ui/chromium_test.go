package ui_test

import (
	"context"
	"encoding/json"
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/dbtest"
)

var chromium = sync.OnceValues(func() (context.Context, error) {
	path, err := exec.LookPath("chromium")
	if err != nil {
		return nil, err
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		// These spare the work of drawing a browser around the page, and of starting processes.
		chromedp.Flag("kiosk", true), chromedp.WindowSize(200, 200), chromedp.Flag("process-per-site", true),
		chromedp.Flag("disable-features", "Translate,RenderDocument,ProactivelySwapBrowsingInstance,SpareRendererForSitePerProcess,WebUIOmniboxPopup,WebUIOmniboxAimPopup"),
		// The browser can reach nothing but the tests' own servers.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, _ := chromedp.NewContext(allocator)
	dbtest.AtExit(func() {
		_ = chromedp.Cancel(ctx)
		stop()
	})
	return ctx, chromedp.Do(ctx)
})

type chromiumTab struct {
	ctx context.Context
	t   *testing.T
}

func newChromiumTab(t *testing.T) chromiumTab {
	program, err := chromium()
	if program == nil {
		dbtest.Missing(t, "chromium is not installed: %v", err)
	}
	require.NoError(t, err)
	ctx, cancel := chromedp.NewContext(program)
	messages := chromedp.Console(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		for m, err := range messages {
			if err != nil || strings.Contains(m.Text, "asset=icon.svg") {
				continue // Chromium may fetch an icon under the policy of the next page, whoever serves that
			}
			if m.Type == chromedp.ConsoleException || m.Source == "security" {
				t.Errorf("the browser says: %s", m.Text)
			}
		}
	})
	t.Cleanup(func() {
		cancel()
		watching.Wait()
	})
	ctx, expire := context.WithTimeout(ctx, 3*time.Minute)
	t.Cleanup(expire)
	require.NoError(t, command(ctx, network.ClearBrowserCookies, cdp.Empty{}))
	require.NoError(t, command(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true}))
	return chromiumTab{ctx, t}
}

func command[P, R any](ctx context.Context, method cdp.Command[P, R], params P) error {
	_, err := chromedp.Call(ctx, method, params)
	return err
}

func (c chromiumTab) navigate(url string) (int, error) {
	response, err := chromedp.Run(c.ctx, chromedp.NavigateResponse(url))
	if err != nil {
		return 0, err
	}
	return int(response.Status), nil
}

func (c chromiumTab) evaluate(script string) (json.RawMessage, error) {
	return chromedp.Run(c.ctx, chromedp.Evaluate[json.RawMessage](script))
}

func (c chromiumTab) resize(width, height int64) error {
	return chromedp.Do(c.ctx, chromedp.EmulateViewport(width, height))
}

func (c chromiumTab) setZone(name string) error {
	return command(c.ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: name})
}

func (c chromiumTab) preload(script string) error {
	return command(c.ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: script})
}

func (c chromiumTab) click(x, y float64) error {
	return chromedp.Do(c.ctx, chromedp.MouseClickXY(x, y))
}

func (c chromiumTab) drag(fromX, toX, y float64) error {
	return chromedp.Do(c.ctx,
		chromedp.MouseEvent(input.DispatchMouseEventTypeMousePressed, fromX, y, chromedp.ButtonLeft, chromedp.ClickCount(1)),
		chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, toX, y, chromedp.ButtonLeft),
		chromedp.MouseEvent(input.DispatchMouseEventTypeMouseReleased, toX, y, chromedp.ButtonLeft, chromedp.ClickCount(1)))
}

func (c chromiumTab) press(keys string) error {
	for _, key := range keys {
		var err error
		if string(key) == kb.Enter {
			err = c.pressEnter()
		} else {
			err = chromedp.Do(c.ctx, chromedp.KeyEvent(string(key)))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// pressEnter acts as a keyboard does. KeyEvent would type Enter even if a script has taken the key.
func (c chromiumTab) pressEnter() error {
	enter := input.DispatchKeyEventParams{Type: input.DispatchKeyEventTypeKeyDown, Key: "Enter", Code: "Enter", Text: "\r"}
	return command(c.ctx, input.DispatchKeyEvent, enter)
}

func (c chromiumTab) paste(text string) error {
	return command(c.ctx, input.InsertText, input.InsertTextParams{Text: text})
}

func (c chromiumTab) save(start func()) (path string, complete bool, err error) {
	dir := c.t.TempDir()
	_, err = chromedp.CallBrowser(c.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{
		Behavior: browser.SetDownloadBehaviorBehaviorAllowAndName, DownloadPath: dir, EventsEnabled: new(true),
	})
	if err != nil {
		return "", false, err
	}
	events := chromedp.BrowserEvents(c.ctx, browser.DownloadProgress)
	start()
	for event, err := range events {
		switch {
		case err != nil:
			return "", false, err
		case event.State == browser.DownloadProgressStateCompleted:
			return filepath.Join(dir, event.GUID), true, nil
		case event.State == browser.DownloadProgressStateCanceled:
			return "", false, nil
		}
	}
	return "", false, errors.New("the download did not end")
}

// What follows needs Chromium's own protocol, so a test that uses it is not repeated in Firefox.

func (b *tab) chromium() context.Context {
	b.Helper()
	require.NotNil(b, b.ctx, "only Chromium can do this")
	return b.ctx
}

func call[P, R any](b *tab, method cdp.Command[P, R], params P) {
	b.Helper()
	b.must(command(b.chromium(), method, params))
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	b.must(chromedp.Do(b.chromium(), steps...))
}

func (b *tab) disableScript() {
	call(b, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
}

func (b *tab) setTheme(name string) {
	call(b, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: name}},
	})
}
