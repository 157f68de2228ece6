// Package bidi is as much of a WebDriver BiDi client as the tests need to drive Firefox.
package bidi

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

// Params are those of a command, or an object among them.
type Params = map[string]any

// A Session is a connection to a browser.
type Session struct {
	conn   *websocket.Conn
	broken chan struct{}

	mu        sync.Mutex
	lastID    int
	waiting   map[int]chan message
	listeners map[int]func(event string, params json.RawMessage)
}

// A message is a command's answer, or else an event.
type message struct {
	ID             int
	Result         json.RawMessage
	Error, Message string

	Method string
	Params json.RawMessage
}

// Open starts a session with the browser that listens at a ws: URL.
func Open(ctx context.Context, url string) (*Session, error) {
	conn, _, err := websocket.Dial(ctx, url, nil)
	if err != nil {
		return nil, err
	}
	conn.SetReadLimit(-1)
	s := &Session{conn: conn, broken: make(chan struct{}), waiting: map[int]chan message{}, listeners: map[int]func(string, json.RawMessage){}}
	go s.read()
	return s, s.Call(ctx, "session.new", Params{"capabilities": Params{}}, nil)
}

func (s *Session) read() {
	defer close(s.broken)
	for {
		var m message
		if err := wsjson.Read(context.Background(), s.conn, &m); err != nil {
			return
		}
		s.mu.Lock()
		if answer := s.waiting[m.ID]; answer != nil {
			delete(s.waiting, m.ID)
			answer <- m
		}
		if m.Method != "" {
			for _, listener := range s.listeners {
				listener(m.Method, m.Params)
			}
		}
		s.mu.Unlock()
	}
}

// Call sends a command, and decodes its answer into result unless that is nil.
func (s *Session) Call(ctx context.Context, method string, params Params, result any) error {
	answer := make(chan message, 1)
	s.mu.Lock()
	s.lastID++
	id := s.lastID
	s.waiting[id] = answer
	s.mu.Unlock()
	if err := wsjson.Write(ctx, s.conn, Params{"id": id, "method": method, "params": params}); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return fmt.Errorf("%s: %w", method, ctx.Err())
	case <-s.broken:
		return fmt.Errorf("%s: the browser has gone", method)
	case m := <-answer:
		if m.Error != "" {
			return fmt.Errorf("%s: %s: %s", method, m.Error, m.Message)
		}
		if result == nil {
			return nil
		}
		return json.Unmarshal(m.Result, result)
	}
}

// Listen calls listener for each event that the session has subscribed to, until stop
// is called. The listener must not block, nor use the session.
func (s *Session) Listen(listener func(event string, params json.RawMessage)) (stop func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastID++
	id := s.lastID
	s.listeners[id] = listener
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.listeners, id)
	}
}

// Evaluate runs a script in a tab, and returns its value as JSON.
func (s *Session) Evaluate(ctx context.Context, tab, script string) (json.RawMessage, error) {
	var answer struct {
		Result           any
		ExceptionDetails *struct{ Text string }
	}
	params := Params{"expression": script, "target": Params{"context": tab}, "awaitPromise": false}
	if err := s.Call(ctx, "script.evaluate", params, &answer); err != nil {
		return nil, err
	}
	if answer.ExceptionDetails != nil {
		return nil, fmt.Errorf("the script threw %s", answer.ExceptionDetails.Text)
	}
	return json.Marshal(plain(answer.Result))
}

// plain strips the protocol's types from a value.
func plain(remote any) any {
	typed, _ := remote.(map[string]any)
	items, _ := typed["value"].([]any)
	switch typed["type"] {
	case "array":
		array := make([]any, len(items))
		for i, item := range items {
			array[i] = plain(item)
		}
		return array
	case "object":
		object := map[string]any{}
		for _, item := range items {
			pair := item.([]any)
			object[fmt.Sprint(pair[0])] = plain(pair[1])
		}
		return object
	}
	return typed["value"]
}
