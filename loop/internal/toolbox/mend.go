package toolbox

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
)

// garbledCode is that of the error which stands in for a reply that is not JSON.
const garbledCode = -39700

var errGarbled = errors.New("the server's reply is not valid JSON")

func isGarbled(err error) bool {
	refusal, ok := errors.AsType[*rpcError](err)
	return ok && refusal.code == garbledCode
}

// A mender passes on what a server writes, a line at a time. mcp-go drops a message that is
// not JSON, so its call would wait out the whole timeout, and the agent would be blamed.
type mender struct {
	source *bufio.Reader
	ready  []byte
	err    error
}

func newMender(source io.Reader) *mender { return &mender{source: bufio.NewReader(source)} }

func (m *mender) Read(p []byte) (int, error) {
	if len(m.ready) == 0 && m.err == nil {
		m.ready, m.err = m.line()
		m.ready = mend(m.ready)
	}
	if len(m.ready) == 0 {
		return 0, m.err
	}
	n := copy(p, m.ready)
	m.ready = m.ready[n:]
	return n, nil
}

// line stops short at the limit of a message, which the transport then enforces.
func (m *mender) line() ([]byte, error) {
	var line []byte
	for len(line) <= maxMessageBytes {
		piece, err := m.source.ReadSlice('\n')
		line = append(line, piece...)
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
	return line, nil
}

var (
	// Python writes these where JSON has no number.
	stringOrNonNumber = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)
	replyID           = regexp.MustCompile(`^\{\s*(?:"jsonrpc":\s*"2.0",\s*)?"id":\s*(\d+),.*"result"` +
		`|"result".*"id":\s*(\d+)(?:,\s*"jsonrpc":\s*"2.0")?\s*\}$`)
)

// mend quotes NaN and Infinity in a line, and turns any other whole reply that is not JSON into an error.
func mend(line []byte) []byte {
	message := bytes.TrimSpace(bytes.TrimPrefix(line, []byte("data:")))
	if !bytes.HasPrefix(message, []byte("{")) || !bytes.HasSuffix(message, []byte("}")) || json.Valid(message) {
		return line
	}
	mended := stringOrNonNumber.ReplaceAllFunc(message, func(token []byte) []byte {
		if token[0] == '"' {
			return token
		}
		return fmt.Appendf(nil, "%q", token)
	})
	if !json.Valid(mended) {
		id := replyID.FindSubmatch(message)
		if id == nil {
			return line
		}
		mended = fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s%s,"error":{"code":%d,"message":%q}}`,
			id[1], id[2], garbledCode, errGarbled)
	}
	return bytes.Replace(line, message, mended, 1)
}
