package testkit

import (
	"net"
	"sync"
	"testing"
)

// Fault is what a Proxy does to its connections. Faults combine with |.
type Fault uint8

// The faults.
const (
	Healthy Fault = 0
	// Refuse closes each new connection at once.
	Refuse Fault = 1 << iota
	// Stall stops reading in both directions, until the fault is lifted.
	Stall
	// LoseFromClient and LoseFromBroker discard bytes without closing anything, as a half-open link does.
	LoseFromClient
	LoseFromBroker
)

// Proxy is a link to a broker that can be made to fail.
type Proxy struct {
	Broker

	mu      sync.Mutex
	changed *sync.Cond
	fault   Fault
	conns   []net.Conn
}

// StartProxy starts a healthy link to the broker.
func (b Broker) StartProxy(t testing.TB) *Proxy {
	t.Helper()
	listener := listen(t)
	p := &Proxy{Broker: Broker{listener.Addr().String()}}
	p.changed = sync.NewCond(&p.mu)
	t.Cleanup(func() {
		Must(t, listener.Close())
		p.Set(Refuse)
		p.Cut()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.join(client, b.Address)
		}
	}()
	return p
}

// Set replaces the fault, for open connections too.
func (p *Proxy) Set(fault Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fault = fault
	p.changed.Broadcast()
}

// Cut closes the open connections.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.conns {
		_ = conn.Close()
	}
	p.conns = nil
}

func (p *Proxy) join(client net.Conn, address string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.fault&Refuse == 0 {
		if broker, err := net.Dial("tcp", address); err == nil {
			p.conns = append(p.conns, client, broker)
			go p.carry(client, broker, LoseFromClient)
			go p.carry(broker, client, LoseFromBroker)
			return
		}
	}
	_ = client.Close()
}

func (p *Proxy) carry(from, to net.Conn, lose Fault) {
	defer from.Close()
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		lost := p.waitOutStall()&lose != 0
		if err == nil && !lost {
			_, err = to.Write(buffer[:n])
		}
		if err != nil {
			if !lost {
				_ = to.Close()
			}
			return
		}
	}
}

func (p *Proxy) waitOutStall() Fault {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.fault&Stall != 0 {
		p.changed.Wait()
	}
	return p.fault
}
