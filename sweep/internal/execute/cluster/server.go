package cluster

import (
	"fmt"
	"net"
	"os"
	"strconv"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// An embedded is a NATS server in the coordinator's process.
type embedded struct {
	*server.Server
	dir string
}

// listen starts a server. JetStream demands a folder, though the streams stay in memory.
func (r *route) listen(dir string) (*embedded, error) {
	host, portText, _ := net.SplitHostPort(r.shown) // route has checked it
	port, _ := strconv.Atoi(portText)
	if port == 0 {
		port = server.RANDOM_PORT
	}
	s, err := server.NewServer(&server.Options{
		Host: host, Port: port, NoSigs: true, JetStream: true, StoreDir: dir,
		Authorization: r.keys.password, AuthTimeout: requestTimeout.Seconds(),
		TLSConfig: r.tls, TLSTimeout: requestTimeout.Seconds(), TLSVerify: r.tls != nil && r.tls.ClientCAs != nil,
	})
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s: %w", r.shown, err)
	}
	failure := make(fatalLog, 1)
	s.SetLogger(failure, false, false)
	e := &embedded{Server: s, dir: dir}
	s.Start()
	for !s.ReadyForConnections(50 * time.Millisecond) {
		if len(failure) > 0 {
			e.close()
			return nil, fmt.Errorf("cannot listen on %s: %s", r.shown, <-failure)
		}
	}
	r.shown = s.Addr().String()
	return e, nil
}

func (e *embedded) close() {
	e.Shutdown()
	e.WaitForShutdown()
	_ = os.RemoveAll(e.dir) // it holds no data
}

// A fatalLog keeps the reason why a server could not start, which it tells only its log.
type fatalLog chan string

func (l fatalLog) Fatalf(format string, args ...any) {
	select {
	case l <- fmt.Sprintf(format, args...):
	default:
	}
}

func (fatalLog) Noticef(string, ...any) {}
func (fatalLog) Warnf(string, ...any)   {}
func (fatalLog) Errorf(string, ...any)  {}
func (fatalLog) Debugf(string, ...any)  {}
func (fatalLog) Tracef(string, ...any)  {}
