package trialfile

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// maxListed bounds the trials of another tool's document, each of which takes far more room than its shortest JSON.
const maxListed = 500_000

var errTooManyListed = fmt.Errorf("a JSON document holds more than the limit of %d trials; split the run", maxListed)

// A list is a JSON array of trials.
type list[T any] []T

// UnmarshalJSON implements [json.Unmarshaler].
func (l *list[T]) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	if token, _ := decoder.Token(); token != json.Delim('[') {
		return json.Unmarshal(data, (*[]T)(l))
	}
	for *l = (*l)[:0]; decoder.More(); {
		if len(*l) == maxListed {
			return errTooManyListed
		}
		var item T
		if err := decoder.Decode(&item); err != nil {
			return err
		}
		*l = append(*l, item)
	}
	return nil
}
