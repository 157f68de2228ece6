package ui_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/bidi"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/integration/internal/server"
)

var firefox = sync.OnceValues(func() (*bidi.Session, error) {
	program, err := server.StartFirefox()
	if err != nil {
		return nil, err
	}
	dbtest.AtExit(program.Close)
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	session, err := bidi.Open(ctx, program.URL)
	if err != nil {
		return nil, err
	}
	downloads := bidi.Params{"downloadBehavior": bidi.Params{"type": "allowed", "destinationFolder": program.Dir}}
	events := bidi.Params{"events": []string{"log.entryAdded", "browsingContext.downloadEnd"}}
	return session, errors.Join(
		session.Call(ctx, "browser.setDownloadBehavior", downloads, nil),
		session.Call(ctx, "session.subscribe", events, nil))
})

type firefoxTab struct {
	ctx     context.Context
	session *bidi.Session
	id      string
}

func newFirefoxTab(t *testing.T) firefoxTab {
	session, err := firefox()
	dbtest.Need(t, err)
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(cancel)
	var created struct{ Context string }
	require.NoError(t, session.Call(ctx, "storage.deleteCookies", bidi.Params{}, nil))
	require.NoError(t, session.Call(ctx, "browsingContext.create", bidi.Params{"type": "tab"}, &created))
	f := firefoxTab{ctx, session, created.Context}
	t.Cleanup(func() { assert.NoError(t, f.call("browsingContext.close", bidi.Params{})) })
	t.Cleanup(session.Listen(func(event string, params json.RawMessage) {
		var entry struct {
			Level, Text string
			Source      struct{ Context string }
		}
		if event == "log.entryAdded" && assert.NoError(t, json.Unmarshal(params, &entry)) && entry.Source.Context == f.id && entry.Level == "error" {
			t.Errorf("the browser says: %s", entry.Text)
		}
	}))
	// Firefox logs no breach of the policy to its driver.
	require.NoError(t, f.preload(`addEventListener("securitypolicyviolation", e => console.error("breach of", e.violatedDirective, e.blockedURI))`))
	return f
}

// call sends a command about this tab.
func (f firefoxTab) call(method string, params bidi.Params) error {
	params["context"] = f.id
	return f.session.Call(f.ctx, method, params, nil)
}

func (f firefoxTab) navigate(url string) (status int, err error) {
	if err := f.call("browsingContext.navigate", bidi.Params{"url": url, "wait": "complete"}); err != nil {
		return 0, err
	}
	encoded, err := f.evaluate(`performance.getEntriesByType("navigation")[0].responseStatus`)
	if err != nil {
		return 0, err
	}
	err = json.Unmarshal(encoded, &status)
	return status, err
}

func (f firefoxTab) evaluate(script string) (json.RawMessage, error) {
	return f.session.Evaluate(f.ctx, f.id, script)
}

func (f firefoxTab) resize(width, height int64) error {
	return f.call("browsingContext.setViewport", bidi.Params{"viewport": bidi.Params{"width": width, "height": height}})
}

func (f firefoxTab) setZone(name string) error {
	return f.session.Call(f.ctx, "emulation.setTimezoneOverride", bidi.Params{"timezone": name, "contexts": []string{f.id}}, nil)
}

func (f firefoxTab) preload(script string) error {
	params := bidi.Params{"functionDeclaration": "() => {" + script + "}", "contexts": []string{f.id}}
	return f.session.Call(f.ctx, "script.addPreloadScript", params, nil)
}

// perform acts with the "pointer" or the "key"board.
func (f firefoxTab) perform(device string, actions ...bidi.Params) error {
	return f.call("input.performActions", bidi.Params{"actions": []bidi.Params{{"type": device, "id": device, "actions": actions}}})
}

var (
	buttonDown = bidi.Params{"type": "pointerDown", "button": 0}
	buttonUp   = bidi.Params{"type": "pointerUp", "button": 0}
)

func moveTo(x, y float64) bidi.Params { return bidi.Params{"type": "pointerMove", "x": x, "y": y} }

func (f firefoxTab) click(x, y float64) error {
	return f.perform("pointer", moveTo(x, y), buttonDown, buttonUp)
}

func (f firefoxTab) drag(fromX, toX, y float64) error {
	return f.perform("pointer", moveTo(fromX, y), buttonDown, moveTo(toX, y), buttonUp)
}

// webDriverKeys are the codes that WebDriver has for the keys that type no character.
var webDriverKeys = map[string]string{
	kb.Backspace: "\ue003", kb.Tab: "\ue004", kb.Enter: "\ue006", kb.Escape: "\ue00c", kb.End: "\ue010", kb.Home: "\ue011",
	kb.ArrowLeft: "\ue012", kb.ArrowUp: "\ue013", kb.ArrowRight: "\ue014", kb.ArrowDown: "\ue015",
}

func (f firefoxTab) press(keys string) error {
	var actions []bidi.Params
	for _, r := range keys {
		key := cmp.Or(webDriverKeys[string(r)], string(r))
		actions = append(actions, bidi.Params{"type": "keyDown", "value": key}, bidi.Params{"type": "keyUp", "value": key})
	}
	return f.perform("key", actions...)
}

func (f firefoxTab) paste(text string) error {
	_, err := f.evaluate(js(`document.execCommand("insertText", false, %s)`, text))
	return err
}

func (f firefoxTab) save(start func()) (path string, complete bool, err error) {
	ended := make(chan json.RawMessage, 1)
	stop := f.session.Listen(func(event string, params json.RawMessage) {
		if event == "browsingContext.downloadEnd" && len(ended) == 0 {
			ended <- params
		}
	})
	defer stop()
	start()
	select {
	case <-f.ctx.Done():
		return "", false, f.ctx.Err()
	case params := <-ended:
		var download struct{ Status, Filepath string }
		err = json.Unmarshal(params, &download)
		return download.Filepath, download.Status == "complete", err
	}
}
