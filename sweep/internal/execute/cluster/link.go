package cluster

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	sessionSize = 26 // that of rand.Text
	headerSize  = sessionSize + 8
	// frameOverhead covers the header and the seal.
	frameOverhead = 128
	maxFrame      = 256 << 10
	// maxUnacknowledged frames fit in what a server will buffer for one client.
	maxUnacknowledged = 128
	maxMessage        = 512 << 20

	heartbeat = time.Second
	// An end is presumed dead after so many heartbeats of silence: a few if it has
	// no connection to the cluster, and many if it has.
	beatsIfAbsent = 3
	beatsIfSilent = 30
	// idleLifetime is how long a cluster keeps what a killed process leaves on it.
	idleLifetime = 2 * time.Minute
)

// A wire is a process's connection to one apply's stream.
type wire struct {
	names
	keys *keys
	conn *nats.Conn
	js   jetstream.JetStream
}

// A frame is the next piece of a link's text. It may hold many messages, or part of one.
type frame struct {
	session string
	number  uint64 // from 1
	text    []byte
}

// consume hands over each frame on a subject, at least once and in any order.
func (w *wire) consume(ctx context.Context, end, subject string, take func(frame)) (jetstream.ConsumeContext, error) {
	consumer, err := w.js.CreateOrUpdateConsumer(ctx, w.stream(), jetstream.ConsumerConfig{
		Name: end, FilterSubject: subject, AckPolicy: jetstream.AckExplicitPolicy, AckWait: 5 * heartbeat,
		MaxAckPending: maxUnacknowledged, InactiveThreshold: idleLifetime, MemoryStorage: true,
	})
	if err != nil {
		return nil, err
	}
	return consumer.Consume(func(msg jetstream.Msg) {
		_ = msg.Ack() // if it is lost, the frame comes again and is ignored
		if data, ok := w.keys.open(subject, msg.Data()); ok && len(data) >= headerSize {
			take(frame{string(data[:sessionSize]), binary.BigEndian.Uint64(data[sessionSize:]), data[headerSize:]})
		}
	}, jetstream.PullExpiry(5*heartbeat))
}

// showPresence lets the other end tell this one's silence from its absence.
func (w *wire) showPresence(end string) (*nats.Subscription, error) {
	return w.conn.Subscribe(w.presence(end), func(msg *nats.Msg) { _ = msg.Respond(nil) })
}

// A link carries messages of any size between a coordinator and a worker, each once and in
// order. All that is sent while one frame is on its way goes in the next.
type link struct {
	*wire
	session string
	subject string // that it sends on
	wake    chan struct{}
	silence atomic.Int32 // in heartbeats, which do not pass while this process is suspended

	mu      sync.Mutex
	unsent  bytes.Buffer
	flushed []chan struct{}

	reassembly
}

// newLink returns a link that sends until ctx ends.
func (w *wire) newLink(ctx context.Context, session, subject string) *link {
	l := &link{wire: w, session: session, subject: subject, wake: make(chan struct{}, 1)}
	go l.transmit(ctx)
	return l
}

// queue adds a message that can wait for the next one, or for the next heartbeat.
func (l *link) queue(m *message) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	before := l.unsent.Len()
	encoder := json.NewEncoder(&l.unsent)
	encoder.SetEscapeHTML(false) // raw JSON in a definition reaches the model as it is
	if err := encoder.Encode(m); err != nil {
		return err
	}
	if l.unsent.Len()-before > maxMessage {
		l.unsent.Truncate(before)
		return fmt.Errorf("more than %d MiB cannot be sent between machines at once; set max_tool_result", maxMessage>>20)
	}
	return nil
}

func (l *link) send(m *message) error {
	defer l.nudge()
	return l.queue(m)
}

// tell sends a message that is too plain to fail.
func (l *link) tell(m *message) { _ = l.send(m) }

func (l *link) nudge() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// flush waits, for a while, until the cluster has all that was sent.
func (l *link) flush(patience time.Duration) {
	done := make(chan struct{})
	l.mu.Lock()
	l.flushed = append(l.flushed, done)
	l.mu.Unlock()
	l.nudge()
	select {
	case <-done:
	case <-time.After(patience):
	}
}

func (l *link) transmit(ctx context.Context) {
	var data []byte
	for number := uint64(1); ctx.Err() == nil; {
		data = binary.BigEndian.AppendUint64(append(data[:0], l.session...), number)
		data = l.take(data)
		if len(data) > headerSize {
			l.publish(ctx, l.keys.seal(l.subject, data))
			number++
			continue
		}
		select {
		case <-l.wake:
		case <-ctx.Done():
		}
	}
}

// take appends as much unsent text as a frame holds.
func (l *link) take(data []byte) []byte {
	room := max(min(int(l.conn.MaxPayload()), maxFrame)-frameOverhead, frameOverhead)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.unsent.Len() == 0 {
		for _, done := range l.flushed {
			close(done)
		}
		l.flushed = nil
		if l.unsent.Cap() > 4*maxFrame {
			l.unsent = bytes.Buffer{}
		}
	}
	return append(data, l.unsent.Next(room)...)
}

func (l *link) publish(ctx context.Context, sealed []byte) {
	for ctx.Err() == nil {
		try, cancel := context.WithTimeout(ctx, 2*heartbeat)
		_, err := l.js.Publish(try, l.subject, sealed)
		cancel()
		if err == nil {
			return
		}
		sleep(ctx, redialInterval)
	}
}

// keepAlive sends heartbeats. It returns true once the other end is presumed dead,
// and false if ctx ends first.
func (l *link) keepAlive(ctx context.Context, otherEnd string) (dead bool) {
	for sleep(ctx, heartbeat) {
		l.mu.Lock()
		l.unsent.WriteByte('\n')
		l.mu.Unlock()
		l.nudge()
		if silence := l.silence.Add(1); silence > beatsIfSilent || silence > beatsIfAbsent && l.isAbsent(otherEnd) {
			return true
		}
	}
	return false
}

func (l *link) isAbsent(end string) bool {
	_, err := l.conn.Request(l.presence(end), nil, heartbeat/4)
	return errors.Is(err, nats.ErrNoResponders) || errors.Is(err, nats.ErrConnectionClosed)
}

// receive hands over the messages that a frame completes.
func (l *link) receive(f frame, handle func(*message)) error {
	l.silence.Store(0)
	return l.add(f, handle)
}

// sleep reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
