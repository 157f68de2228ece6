// Package ui_test drives the runs page in Chromium.
package ui_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/dbtest"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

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

// A tab is a browser tab that starts without cookies. Its test fails if the script
// throws or the page breaks its own Content-Security-Policy.
type tab struct {
	*testing.T
	ctx  context.Context
	base string
}

// newTab returns a wide tab in UTC, whose addresses are relative to base.
func newTab(t *testing.T, base string) *tab {
	browser, err := chromium()
	if browser == nil {
		dbtest.Missing(t, "chromium is not installed: %v", err)
	}
	require.NoError(t, err)
	ctx, cancel := chromedp.NewContext(browser)
	messages := chromedp.Console(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		for m, err := range messages {
			if err == nil && (m.Type == chromedp.ConsoleException || m.Source == "security") {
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
	b := &tab{t, ctx, base}
	call(b, network.ClearBrowserCookies, cdp.Empty{})
	b.resize(1280, 800)
	b.setZone("UTC")
	call(b, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	return b
}

// in returns the same tab for a subtest.
func (b *tab) in(t *testing.T) *tab { return &tab{t, b.ctx, b.base} }

func call[P, R any](b *tab, command cdp.Command[P, R], params P) {
	b.Helper()
	_, err := chromedp.Call(b.ctx, command, params)
	require.NoError(b, err)
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	require.NoError(b, chromedp.Do(b.ctx, steps...))
}

func (b *tab) resize(width, height int64) { b.do(chromedp.EmulateViewport(width, height)) }

func (b *tab) setZone(name string) {
	call(b, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: name})
}

func (b *tab) setTheme(name string) {
	call(b, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: name}},
	})
}

// beforeEachPage runs a script before the page's own.
func (b *tab) beforeEachPage(script string) {
	call(b, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: script})
}

// open goes to an address and returns the status of its answer.
func (b *tab) open(address string) int {
	b.Helper()
	response, err := chromedp.Run(b.ctx, chromedp.NavigateResponse(b.base+address))
	require.NoError(b, err)
	return int(response.Status)
}

// js formats a script, with its arguments as JSON.
func js(format string, args ...any) string {
	for i, arg := range args {
		args[i], _ = json.Marshal(arg)
	}
	return fmt.Sprintf(format, args...)
}

func eval[T any](b *tab, script string) T {
	b.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script))
	require.NoError(b, err, script)
	return value
}

func (b *tab) run(script string) { eval[bool](b, script+"; true") }

// visible is a script for the elements that match a selector and can be seen.
func visible(selector string) string {
	return js(`[...document.querySelectorAll(%s)].filter(e => e.checkVisibility())`, selector)
}

func textsOf(selector string) string {
	return visible(selector) + `.map(e => e.textContent.replace(/\s+/g, " ").trim())`
}

// texts returns the text of each visible element that matches.
func (b *tab) texts(selector string) []string { return eval[[]string](b, textsOf(selector)) }

func (b *tab) text(selector string) string { return strings.Join(b.texts(selector), "|") }

// await waits until a script gives want, across any loading of pages.
func await[T any](b *tab, script string, want T) {
	b.Helper()
	require.EventuallyWithT(b, func(c *assert.CollectT) {
		got, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script))
		require.NoError(c, err)
		assert.Equal(c, want, got)
	}, 20*time.Second, 30*time.Millisecond, script)
}

// see waits until the visible elements that match have these texts.
func (b *tab) see(selector string, texts ...string) {
	b.Helper()
	await(b, textsOf(selector), append([]string{}, texts...))
}

// locate scrolls to the first visible element that matches and contains text, and
// returns its middle.
func (b *tab) locate(selector, text string) (x, y float64) {
	b.Helper()
	find := visible(selector) + js(`.find(e => e.textContent.includes(%s))`, text)
	await(b, "!!"+find, true)
	at := eval[[2]float64](b, `{const e = `+find+`; e.scrollIntoView({block: "nearest", inline: "nearest"});
		const r = e.getBoundingClientRect(); [r.x + r.width / 2, r.y + r.height / 2]}`)
	return at[0], at[1]
}

// click clicks with the mouse, so that it misses what is covered.
func (b *tab) click(selector, text string) {
	b.Helper()
	b.do(chromedp.MouseClickXY(b.locate(selector, text)))
}

// loading does something that loads another page, and waits for that.
func (b *tab) loading(act func()) {
	b.Helper()
	b.run(`window.left = true`)
	act()
	await(b, `!window.left && document.readyState === "complete"`, true)
}

func (b *tab) follow(selector, text string) {
	b.Helper()
	b.loading(func() { b.click(selector, text) })
}

func (b *tab) press(keys string) { b.do(chromedp.KeyEvent(keys)) }

func (b *tab) query() string { return eval[string](b, `decodeURIComponent(location.search)`) }

const rowIDs = `[...document.querySelectorAll("tr[data-run]")].map(row => row.dataset.run)`

// seeRows waits until the screen has the runs with these ids.
func (b *tab) seeRows(ids ...string) {
	b.Helper()
	await(b, rowIDs, append([]string{}, ids...))
}

// choose opens a menu and follows one of its links.
func (b *tab) choose(menu, text string) {
	b.Helper()
	b.click(menu+" summary", "")
	b.follow(menu+" .options a", text)
}

// followChip follows a link of the chip whose condition ends in text.
func (b *tab) followChip(text, link string) {
	b.Helper()
	b.follow(".chip "+link+js(`:has([aria-label$=%s])`, text), "")
}

// search replaces the text in the search box, and submits it.
func (b *tab) search(text string) {
	b.Helper()
	b.run(`document.querySelector("#query").select()`)
	call(b, input.InsertText, input.InsertTextParams{Text: text})
	b.loading(func() { b.press(kb.Enter) })
}

const typed = `document.querySelector("#query").value`
