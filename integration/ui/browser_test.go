// Package ui_test drives the runs page in real browsers.
package ui_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/dbtest"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

// A driver is a tab of one kind of browser.
type driver interface {
	navigate(url string) (status int, err error)
	evaluate(script string) (json.RawMessage, error)
	resize(width, height int64) error
	setZone(name string) error
	preload(script string) error
	click(x, y float64) error
	drag(fromX, toX, y float64) error
	press(keys string) error // as package kb spells them
	paste(text string) error

	// save calls start, and waits for the end of the download that it starts.
	save(start func()) (path string, complete bool, err error)
}

// A tab is a browser tab that starts without cookies. Its test fails if the script
// throws or the page breaks its own Content-Security-Policy.
type tab struct {
	*testing.T
	driver driver
	ctx    context.Context // for chromedp, in Chromium
	base   string
}

// newTab returns a wide tab in UTC, whose addresses are relative to base. It is Chromium's
// and goes straight to base, unless [TestInFirefox] or [TestBehindNginx] repeats the test.
func newTab(t *testing.T, base string) *tab {
	b := &tab{T: t, base: base}
	if repeatedBy(t, "TestInFirefox") {
		b.driver = newFirefoxTab(t)
	} else {
		chromium := newChromiumTab(t)
		b.driver, b.ctx = chromium, chromium.ctx
	}
	if repeatedBy(t, "TestBehindNginx") {
		b.base = behindNginx(t, base)
	}
	b.resize(1280, 800)
	b.setZone("UTC")
	return b
}

// in returns the same tab for a subtest.
func (b *tab) in(t *testing.T) *tab { return &tab{t, b.driver, b.ctx, b.base} }

func (b *tab) must(err error) {
	b.Helper()
	require.NoError(b, err)
}

func (b *tab) resize(width, height int64) { b.must(b.driver.resize(width, height)) }

func (b *tab) setZone(name string) { b.must(b.driver.setZone(name)) }

// beforeEachPage runs a script before the page's own.
func (b *tab) beforeEachPage(script string) { b.must(b.driver.preload(script)) }

// open goes to an address and returns the status of its answer.
func (b *tab) open(address string) int {
	b.Helper()
	status, err := b.driver.navigate(b.base + address)
	b.must(err)
	return status
}

// js formats a script, with its arguments as JSON.
func js(format string, args ...any) string {
	for i, arg := range args {
		args[i], _ = json.Marshal(arg)
	}
	return fmt.Sprintf(format, args...)
}

func tryEval[T any](b *tab, script string) (value T, err error) {
	encoded, err := b.driver.evaluate(script)
	if err != nil {
		return value, err
	}
	err = json.Unmarshal(encoded, &value)
	return value, err
}

func eval[T any](b *tab, script string) T {
	b.Helper()
	value, err := tryEval[T](b, script)
	require.NoError(b, err, script)
	return value
}

func (b *tab) run(script string) { eval[bool](b, script+"; true") }

// visible is a script for the elements that match a selector and can be seen.
func visible(selector string) string {
	return js(`[...document.querySelectorAll(%s)].filter(e => e.checkVisibility())`, selector)
}

// textsOf leaves out the labels of a row, and their counts, that are for other widths.
func textsOf(selector string) string {
	return visible(selector) + `.map(function text(e) {
		if (e.matches?.(".about .label") && !e.checkVisibility()) return "";
		return e.querySelector?.(".label") ? [...e.childNodes].map(text).join("") : e.textContent
	}).map(text => text.replace(/\s+/g, " ").trim())`
}

// texts returns the text of each visible element that matches.
func (b *tab) texts(selector string) []string { return eval[[]string](b, textsOf(selector)) }

func (b *tab) text(selector string) string { return strings.Join(b.texts(selector), "|") }

// await waits until a script gives want, across any loading of pages.
func await[T any](b *tab, script string, want T) {
	b.Helper()
	require.EventuallyWithT(b, func(c *assert.CollectT) {
		got, err := tryEval[T](b, script)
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
	b.must(b.driver.click(b.locate(selector, text)))
}

// drag moves the mouse sideways with its button down.
func (b *tab) drag(fromX, toX, y float64) { b.must(b.driver.drag(fromX, toX, y)) }

// saved calls start, which starts a download. It returns the file, if the browser says
// that it is complete.
func (b *tab) saved(start func()) (content string, complete bool) {
	b.Helper()
	path, complete, err := b.driver.save(start)
	b.must(err)
	if !complete {
		return "", false
	}
	file, err := os.ReadFile(path)
	b.must(err)
	return string(file), true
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

func (b *tab) press(keys string) { b.must(b.driver.press(keys)) }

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
	b.must(b.driver.paste(text))
	b.loading(func() { b.press(kb.Enter) })
}

const typed = `document.querySelector("#query").value`
