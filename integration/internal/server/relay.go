package server

import (
	"io"
	"net"
	"sync"
)

// A Relay passes connections on loopback to a server, and can go silent as a
// network does: it then accepts and reads, but answers nothing.
type Relay struct {
	listener net.Listener

	mu     sync.Mutex
	silent bool
	conns  []net.Conn
}

// StartRelay returns a relay to the server at an address.
func StartRelay(target string) (*Relay, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &Relay{listener: listener}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go r.serve(client, target)
		}
	}()
	return r, nil
}

func (r *Relay) serve(client net.Conn, target string) {
	defer client.Close()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	r.mu.Lock()
	r.conns = append(r.conns, client)
	r.mu.Unlock()
	go io.Copy(unlessSilent{r, client}, server) //nolint:errcheck // the other direction ends both
	_, _ = io.Copy(unlessSilent{r, server}, client)
}

type unlessSilent struct {
	relay *Relay
	io.Writer
}

func (w unlessSilent) Write(p []byte) (int, error) {
	w.relay.mu.Lock()
	silent := w.relay.silent
	w.relay.mu.Unlock()
	if silent {
		return len(p), nil
	}
	return w.Writer.Write(p)
}

// Addr returns the address to use in place of the server's.
func (r *Relay) Addr() string { return r.listener.Addr().String() }

// Silence drops all that is sent from now on, in both directions.
func (r *Relay) Silence() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.silent = true
}

// Resume ends the connections that there are, and passes on new ones again.
func (r *Relay) Resume() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range r.conns {
		c.Close()
	}
	r.silent, r.conns = false, nil
}

// Close ends the relay and its connections.
func (r *Relay) Close() {
	r.listener.Close()
	r.Resume()
}
