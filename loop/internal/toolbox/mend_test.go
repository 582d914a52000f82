package toolbox

import (
	"bytes"
	"encoding/json"
	"testing"
)

func FuzzMend(f *testing.F) {
	f.Add([]byte(`data: {"jsonrpc": "2.0", "id": 1, "result": {"a": NaN, "b": "NaN \" ", "c": -Infinity}}` + "\n"))
	f.Add([]byte(`{"result": {"a": 'b'}, "id": 7, "jsonrpc": "2.0"}` + "\r\n"))
	f.Fuzz(func(t *testing.T, line []byte) {
		isJSON := func(line []byte) bool { return json.Valid(bytes.TrimSpace(bytes.TrimPrefix(line, []byte("data:")))) }
		if mended := mend(line); !bytes.Equal(mended, line) && (isJSON(line) || !isJSON(mended)) {
			t.Errorf("%q became %q", line, mended)
		}
	})
}
